# Meson has no HIP language, so .hip files go through a generator.
project('tiles', 'cpp', meson_version: '>=1.1')

offloadarch = subproject('offloadarch', default_options: ['targets=cdna;rdna3;rdna4'])
cpp = meson.get_compiler('cpp')

compile = generator(
  find_program(cpp.cmd_array()[-1]),
  output: '@BASENAME@.o',
  depfile: '@BASENAME@.d',
  arguments: get_option('cpp_args') + offloadarch.get_variable('compile_args') + [
    '-x', 'hip', '-O2', '-fPIC', '@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
objects = [compile.process('portable.hip', extra_args: offloadarch.get_variable('flags'))]

# Each of these kernels is compiled only for the targets that can run it.
foreach capability : ['mfma', 'wmma']
  flags = offloadarch.get_variable('flags_by_capability')[capability]
  if flags.length() > 0
    objects += compile.process(capability + '.hip', extra_args: flags)
  endif
endforeach

tiles = static_library('tiles', 'tiles.cpp', objects, dependencies: dependency('offloadarch'))
executable('list_kernels', 'main.cpp', link_with: tiles, dependencies: cpp.find_library('amdhip64'))

expect = '--expect=' + ' '.join(offloadarch.get_variable('targets'))
test('targets', offloadarch.get_variable('verify'), args: offloadarch.get_variable('verify_args') + [tiles, expect])
