models:
  - name: risk_groups
    columns:
      - name: predicate
        data_tests: [unique, not_null]
