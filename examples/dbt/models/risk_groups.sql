FROM mine($$ MINE SURVIVAL FROM {{ ref('patients') }} $$)
