site_name: insplearn
nav:
  - Tutorial: index.md
  - Data: data.md
  - File formats: file-formats.md
  - The closed loop: closed-loop.md
  - Commands and API: reference.md
  - Recipes: recipes.md
  - Preprocessing: preprocessing.md
  - Vibronic features: vibronic-features.md
  - Simulation: simulation.md
  - Force field: force-field.md
  - Couplings and spectra: couplings.md
  - Clusters: clusters.md
  - Methods: methods.md
  - Benchmarks: benchmarks.md
  - Model file: model-file.md
  - Plugins: plugins.md
