#include "adanet/compute/cpu/simd/vector.h"

void PER_ISA(install)(struct kernels *kernels)
{
    PER_ISA(install_inputs)(kernels);
    PER_ISA(install_bags)(kernels);
    PER_ISA(install_periodic)(kernels);
    PER_ISA(install_product)(kernels);
    PER_ISA(install_layers)(kernels);
    PER_ISA(install_convolution)(kernels);
    PER_ISA(install_images)(kernels);
    PER_ISA(install_losses)(kernels);
    PER_ISA(install_updates)(kernels);
    kernels->in_parts = true;
}
