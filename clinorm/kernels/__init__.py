"""What the numba kernels of every stage share: compiling, ragged rows, two instructions."""
