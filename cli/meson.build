# The bytes of the example plugin, which `adanet plugin new` writes out.
plugin_template = custom_target('plugin_template.inc',
  input: '../examples/plugins/minimal.c',
  output: 'plugin_template.inc',
  command: ['sh', '-c', 'od -An -v -tu1 "$1" | sed "s/[0-9][0-9]*/&,/g"', 'sh', '@INPUT@'],
  capture: true,
)

# Where `adanet plugin new` looks for plugin.h, from the command's own place.
places = configuration_data()
foreach name, ends : {
  'BINDIR_TO_INCLUDEDIR': [bindir, get_option('prefix') / get_option('includedir')],
  'BUILD_TO_SOURCE': [meson.current_build_dir(), meson.project_source_root()],
}
  places.set_quoted(name, run_command(relative_path, ends, check: true).stdout().strip())
endforeach
configure_file(output: 'places.h', configuration: places)

adanet_exe = executable('adanet',
  files(
    'arguments.c',
    'commands/advice.c',
    'commands/compare.c',
    'commands/help.c',
    'commands/info.c',
    'commands/inspect.c',
    'commands/leaderboard.c',
    'commands/model/evaluate.c',
    'commands/model/explain.c',
    'commands/model/export.c',
    'commands/model/forecast.c',
    'commands/model/model_job.c',
    'commands/model/predict.c',
    'commands/plugin.c',
    'commands/report.c',
    'commands/search.c',
    'commands/show.c',
    'commands/table.c',
    'config.c',
    'crash.c',
    'display/grid.c',
    'display/observer.c',
    'display/output.c',
    'display/scores.c',
    'display/standings.c',
    'display/standings_csv.c',
    'display/terminal.c',
    'display/tree.c',
    'flags.c',
    'json.c',
    'main.c',
    'process.c',
    'support.c',
  ),
  plugin_template,
  objects: core.extract_objects(shared_with_command),
  dependencies: [adanet_dep, cjson, utf8proc, libm],
  install: true,
)

if meson.can_run_host_binaries()
  custom_target('adanet.1',
    output: 'adanet.1',
    command: [adanet_exe, 'help', '--man'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  subdir('completion')
endif
