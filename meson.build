project(
  'linclass', 'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

# numpy's headers differ between platforms, so a cross file names those of its target.
numpy_include = meson.get_external_property('numpy-include-dir', run_command(
  py, '-c', 'import numpy; print(numpy.get_include())', check: true,
).stdout().strip())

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
]
if get_option('portable')
  c_args += '-DLINCLASS_PORTABLE'
endif

gnu_args = [
  # A fused multiply-add rounds once, so it would give other bits on other CPUs.
  '-ffp-contract=off',
  # These let sqrt and selects vectorise. Neither changes a result.
  '-fno-math-errno',
  '-fno-trapping-math',
  # Cython writes out every combination of fused types, and only some are called.
  '-Wno-unused-function',
]
avx2_args = ['-mavx2']
avx512_args = ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl']

if cc.get_id() == 'msvc'
  c_args += '/fp:precise'
  avx2_args = ['/arch:AVX2']
  avx512_args = ['/arch:AVX512']
elif cc.get_id() == 'clang-cl'
  foreach argument : gnu_args
    c_args += '/clang:' + argument
  endforeach
else
  # Merged into one function, the specialised loops would exhaust GCC's optimiser.
  c_args += gnu_args + cc.get_supported_arguments('-fno-inline-functions-called-once')
  avx512_args += '-mprefer-vector-width=512'
endif

if cc.get_id() == 'gcc' and host_machine.system() == 'windows'
  # MinGW spills wide vectors with aligned moves, to a stack that it aligns to only 16 bytes.
  c_args += '-Wa,-muse-unaligned-vector-move'
endif

variants = {'_core': []}
if host_machine.cpu_family() == 'x86_64' and get_option('avx')
  variants += {'_core_avx2': avx2_args, '_core_avx512': avx512_args}
  c_args += '-DLINCLASS_AVX'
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
