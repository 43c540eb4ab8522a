# One file for each target, of which the program loads the one for its GPU. It needs a clang.
project('modules', 'cpp', meson_version: '>=1.1')

offloadarch = subproject('offloadarch', default_options: ['targets=cdna;rdna3', 'generics=fold'])
answer = run_command(offloadarch.get_variable('narrow'), 'code_objects=fill.hip', 'flags=-O2 -nogpulib -nogpuinc', check: false)
assert(answer.returncode() == 0, answer.stderr())
fill = import('keyval').load(answer.stdout())
foreach file : fill['files'].split()
  custom_target(input: 'fill.hip', output: file, depfile: file + '.d', command: fill[file].split('\t'),
                install: true, install_dir: get_option('bindir'))
endforeach

executable('load', 'load.cpp', cpp_args: '-DSHIPPED="@0@"'.format(fill['targets']), install: true,
           dependencies: [dependency('offloadarch'), meson.get_compiler('cpp').find_library('amdhip64')])
