- id: ct-shacl
  name: Check Croissant Tasks cards
  entry: ct-shacl check
  language: python
  files: \.jsonld$
  # One process sees all the changed cards, which the rules across cards need.
  require_serial: true
- id: ct-fmt
  name: Format Croissant Tasks cards
  entry: ct fmt
  language: python
  files: \.jsonld$
  # A run's files are evidence, and must keep their bytes.
  exclude: (^|/)(runs/|run\.jsonld$)
