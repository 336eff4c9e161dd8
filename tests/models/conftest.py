from tests.cuda.conftest import install_gpu, simulated_gpu

__all__ = ["install_gpu", "simulated_gpu"]
