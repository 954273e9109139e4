# Run in this folder: dbt build
name: risk_groups
profile: risk_groups

models:
  risk_groups:
    # A view would call mine() again, which exists only inside dbt.
    +materialized: table

flags:
  send_anonymous_usage_stats: false
