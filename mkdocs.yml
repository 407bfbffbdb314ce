site_name: insplearn
nav:
  - Tutorial: index.md
  - Data: data.md
  - File formats: file-formats.md
  - Commands and API: reference.md
  - Recipes: recipes.md
  - Preprocessing: preprocessing.md
  - Vibronic features: vibronic-features.md
  - Methods: methods.md
  - Benchmarks: benchmarks.md
  - Model file: model-file.md
  - Plugins: plugins.md
