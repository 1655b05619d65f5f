# The manual as a site: `mkdocs build` writes it to site/, and `mkdocs serve` shows it.
site_name: eckart
strict: true
use_directory_urls: false  # So that the site also opens from a folder, without a server.
hooks: [docs/site_hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.top]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: white, accent: blue}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: black, accent: blue}
markdown_extensions:
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}
not_in_nav: |
  /docs/reference/
  /examples/
validation:
  links: {anchors: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_", "!^check_loaded$"]
            heading_level: 1
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
