# Bash finds a completion by the command's own name, which the executable has taken one folder up.
custom_target('completion',
  output: 'adanet',
  command: [adanet_exe, 'help', '--bash-completion'],
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
