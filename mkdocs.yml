site_name: fastcluster_id
site_description: Textbook clustering on Numba vector kernels
strict: true
use_directory_urls: false # so that the built site opens from disk

theme:
  name: readthedocs

nav:
  - Start here: index.md
  - From a table to a paper: analysis.md
  - Methods:
      - K-means: kmeans.md
      - Fuzzy and possibilistic c-means: cmeans.md
      - More of the fuzzy family: variants.md
      - Subtractive clustering: subtractive.md
      - Sugeno fuzzy rules: sugeno.md
      - K-medoids: kmedoids.md
      - Hierarchical clustering: hierarchical.md
  - Using it:
      - Input: input.md
      - Scaling and categories: preparation.md
      - Missing values: missing.md
      - Sparse rows and text: sparse.md
      - The automatic choices: defaults.md
      - Choosing the number of clusters: choosing-k.md
      - Results: results.md
      - Plots: plots.md
      - scikit-learn estimators: estimators.md
      - Dask: dask.md
      - Recipes: recipes.md
      - Hosts: hosts.md
      - Performance: performance.md
  - Switching:
      - Coming from elsewhere: migrating.md
      - Checking results: validation.md
      - Bahasa Indonesia: indonesia.md
      - Dari tabel ke naskah: analisis.md
  - Reference:
      - API: api.md
      - Architecture: architecture.md
      - Subtractive internals: subtractive-internals.md
      - Benchmarks: benchmarks.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            # Docstrings group shared parameters on one line, with no types.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            extensions: [scripts/manual/docstring_groups.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false

# Formulas are `math` fences, which GitHub and GitLab typeset themselves.
markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight: { use_pygments: false } # the theme colours code itself
  - pymdownx.superfences:
      custom_fences:
        - name: math
          class: arithmatex
          format: !!python/object/apply:pymdownx.arithmatex.arithmatex_fenced_format
            kwds: { mode: generic }

extra_css:
  - manual.css

extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3.2.2/es5/tex-mml-chtml.js
