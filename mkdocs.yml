site_name: insplearn
hooks: [docs/public_names.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [insplearn_core, plugins, simulations]
          options:
            allow_inspection: false
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Tutorials:
      - From a folder to a prediction: index.md
      - Data in Python: python.md
      - The closed loop: closed-loop.md
      - From a simulation to a model: from-simulation.md
      - Your own featurizer or plugin: plugins.md
  - How to:
      - Install: install.md
      - Load your data: data.md
      - Prepare a sheet: sheets.md
      - Read instrument files: file-formats.md
      - Choose or write a recipe: recipes.md
      - Preprocess spectra: preprocessing.md
      - Use vibronic features: vibronic-features.md
      - Use Bayesian models: bayesian.md
      - Simulate boxes and dimers: simulation.md
      - Compute couplings and spectra: couplings.md
      - Run on a cluster: clusters.md
  - Methods:
      - Validation and models: methods.md
      - Benchmarks: benchmarks.md
      - Force field: force-field.md
      - The pedot-dimers data set: pedot-dimers.md
      - The coupling study: study.md
  - Reference:
      - Commands: reference.md
      - API for users: api.md
      - API for plugin authors: api-plugins.md
      - Model file: model-file.md
      - Architecture: architecture.md
