format: jb-book
root: notebooks/introduction
parts:
  - caption: Start
    chapters:
      - file: notebooks/first_forecast
      - file: notebooks/lesson
  - caption: Data
    chapters:
      - file: notebooks/longitudinal_cohorts
      - file: book/getting_the_data
      - file: notebooks/preparing_adni
      - file: notebooks/preparing_ppmi
  - caption: Methods
    chapters:
      - file: notebooks/sigmoid_model
      - file: notebooks/variational_inference
      - file: notebooks/meff_model
  - caption: The papers' results
    chapters:
      - file: notebooks/simulation_study
      - file: notebooks/adni_prediction
      - file: notebooks/adni_interpretation
      - file: notebooks/ppmi_factors
      - file: notebooks/ppmi_ordering
  - caption: Beyond the papers
    chapters:
      - file: notebooks/who_enters
      - file: notebooks/real_data
      - file: notebooks/forecast_benchmark
      - file: notebooks/meff_pbc
      - file: notebooks/meff_paquid
      - file: notebooks/trusting_the_approximation
      - file: notebooks/stages_and_subtypes
      - file: notebooks/risk
      - file: notebooks/treatment
      - file: notebooks/thresholds_paquid
      - file: notebooks/planning_a_trial
      - file: notebooks/your_own_model
      - file: notebooks/the_field
  - caption: Reference
    chapters:
      - file: book/your_own_cohort
      - file: notebooks/claims_ledger
      - file: notebooks/speed_and_scale
      - file: book/running
      - file: book/api
      - file: book/glossary
      - file: book/bibliography
      - file: book/build_record
