site_name: structsparse
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
hooks:
  - docs/hooks/gallery.py
  - docs/hooks/api.py
validation:
  anchors: warn
nav:
  - index.md
  - Guide:
      - objectives.md
      - tables.md
      - alpha.md
      - choosing.md
      - output.md
      - your-own-problem.md
      - verification.md
      - command-line.md
      - peers.md
  - Papers:
      - papers.md
      - reproductions.md
      - gallery.md
  - Reference:
      - api.md
      - performance.md
      - internals.md
