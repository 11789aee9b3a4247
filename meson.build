project(
  'linclass', 'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())', check: true,
).stdout().strip()

# Directives in a .pyx header would not reach the inline functions in the .pxd files.
checked = get_option('checked').to_string('True', 'False')
cython_args = [
  '-3', '-I', meson.current_source_dir() / 'src',
  '-X', f'boundscheck=@checked@,wraparound=False,cdivision=True,auto_pickle=False',
]

c_args = [
  '-I' + numpy_include,
  '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
  '-DLINCLASS_CHECKED=@0@'.format(get_option('checked').to_int()),
] + cc.get_supported_arguments(
  # A fused multiply-add rounds once, so it would give other bits on other CPUs.
  '-ffp-contract=off',
  # These let sqrt and selects vectorise. Neither changes a result.
  '-fno-math-errno',
  '-fno-trapping-math',
  # Merged into one function, the specialised loops would exhaust the optimiser.
  '-fno-inline-functions-called-once',
  # Cython writes out every combination of fused types, and only some are called.
  '-Wno-unused-function',
)

variants = {'_core': []}
if host_machine.cpu_family() == 'x86_64'
  variants += {
    '_core_avx2': ['-mavx2'],
    '_core_avx512': [
      '-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mprefer-vector-width=512',
    ],
  }
endif

foreach name, instruction_set : variants
  py.extension_module(
    name, 'src/_core.pyx',
    c_args: c_args + instruction_set,
    cython_args: cython_args + ['--module-name', 'linclass.' + name],
    include_directories: 'src/kernels',
    dependencies: cc.find_library('m', required: false),
    subdir: 'linclass',
    install: true,
  )
endforeach

install_subdir('src/linclass', install_dir: py.get_install_dir(), install_tag: 'python-runtime')
