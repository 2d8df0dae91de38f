"""PyOpenCL's generated kernels against NumPy. It prints the device's name."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl import clmath
from pyopencl.algorithm import copy_if

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
random = np.random.default_rng(1)
x, y = random.random((2, 10_003), dtype=np.float32)
n = random.integers(0, 4096, 10_003, dtype=np.int32)
z = x + 1j * y.astype(np.float64)
dx, dy, dn, dz = (cla.to_device(queue, array) for array in (x, y, n, z))

np.testing.assert_allclose((2 * dx + clmath.sin(dy)).get(), 2 * x + np.sin(y), rtol=1e-6)
np.testing.assert_allclose(clmath.exp(dz).get(), np.exp(z), rtol=1e-14)
np.testing.assert_allclose(cla.dot(dx, dy).get(), x.astype(float) @ y, rtol=1e-5)
kept, count, _ = copy_if(dn, "ary[i] % 3 == 0")
np.testing.assert_array_equal(kept.get()[: int(count.get())], n[n % 3 == 0])
print(queue.device.name)
