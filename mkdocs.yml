site_name: lsgdr
site_dir: build/manual
strict: true
theme: readthedocs

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Guides:
      - guides/regression.md
      - guides/classification.md
      - guides/curves.md
      - guides/tables.md
      - guides/counts.md
      - guides/covariates.md
      - guides/effects.md
      - guides/survival.md
      - guides/explanations.md
      - guides/wide-data.md
      - guides/long-data.md
      - guides/simulator.md
      - guides/command-line.md
      - guides/serving.md
  - glossary.md
  - diagnostics.md
  - comparison.md
  - Methods:
      - methods/directions.md
      - methods/prediction.md
      - methods/published.md
  - Reference:
      - reference/estimators.md
      - reference/published.md
      - reference/plots.md
      - reference/functions.md
      - cpp.md
      - model-format.md
      - code-map.md
