site_name: structsparse
theme:
  name: material
  font: false  # which would come from the network
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
extra_css: [assets/manual.css]
extra:
  polyfills: [assets/iframe-worker.js]
  pages_with_output: [tutorial.md, outcomes.md, output.md, how-sure.md]
exclude_docs: |
  *.py
  __pycache__/
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/hooks/docstrings.py]
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            line_length: 1000  # the browser wraps them
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_toc_entry: false
            show_source: false
hooks:
  - docs/hooks/gallery.py
  - docs/hooks/maths.py
  - docs/hooks/outputs.py
markdown_extensions:
  - def_list
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: [dollar]
      block_syntax: [dollar]
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
validation:
  anchors: warn
nav:
  - Start: index.md
  - Tutorial:
      - tutorial.md
      - gallery.md
  - Guides:
      - tables.md
      - outcomes.md
      - alpha.md
      - choosing.md
      - output.md
      - how-sure.md
      - saved-models.md
      - your-own-problem.md
      - verification.md
      - peers.md
  - Reference:
      - objectives.md
      - command-line.md
      - api.md
      - performance.md
  - Background:
      - papers.md
      - reproductions.md
      - internals.md
