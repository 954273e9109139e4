FROM mine($$ APPLY {{ ref('risk_groups') }} TO {{ ref('patients') }} $$)
