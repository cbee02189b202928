"""How kernels are compiled and cached, and the building blocks that they share."""
