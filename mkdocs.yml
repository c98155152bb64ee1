site_name: itlrs
site_description: Information-theoretic learning for Python, on a Rust core
theme:
  name: material
  font: false
  palette: { primary: blue grey, accent: deep orange }
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, { toc: { permalink: true } }]
validation: { omitted_files: warn, anchors: warn }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # A measure's public signature exists only once its decorator has run.
            force_inspection: true
            docstring_style: numpy
            docstring_options: { warnings: false }
            filters: ["!^_", "!^set_.*_request$"]
            separate_signature: true
            show_root_heading: true
            show_source: false
            show_labels: false
nav:
  - index.md
  - Guides:
      - measures.md
      - selection.md
      - projection.md
      - maximum-entropy.md
      - torch.md
      - training.md
      - separation.md
      - regression.md
      - dimension.md
      - surveys.md
      - sonar.md
  - Reference: [api/itlrs.md, api/parts.md, api/estimators.md, api/torch.md, api/sonar.md]
  - Background: [benchmarks.md, papers.md, dissertation.md, architecture.md]
