# offloadarch_resolve(<prefix> TARGETS <item>... [<option>...])
#
# Sets <prefix>_TARGETS, _PROCESSORS, _FLAGS and _DEFINITIONS and, if there are NVIDIA targets, _CUDA_FLAGS and
# _NVCC_FLAGS. It changes nothing else. The options are those of offloadarch_select, without DEFAULT.

function(offloadarch_resolve)
  _offloadarch_describe_arguments()
  _offloadarch_plan(resolve)
endfunction()
