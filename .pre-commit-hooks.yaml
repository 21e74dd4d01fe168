- id: fixseal
  name: fixseal
  description: Scans skills, hooks, MCP settings, migrations and app code. Needs fixseal on the PATH.
  entry: fixseal scan
  language: system
  # A hook can be about a file that the commit leaves alone, so the whole project is read.
  pass_filenames: false
  always_run: true
