"""The recipe for Spack 1.0 and later. It builds the last commit of the checkout that holds it."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

# For each variant: its library's name in cmake/Formats.cmake, its package, and what it is for.
OPTIONAL = {
    "netcdf": ("Netcdf", "netcdf-c", "netCDF files"),
    "matlab": ("Matio", "matio", "MATLAB files"),
    "fits": ("Cfitsio", "cfitsio", "FITS files"),
    "archive": ("Archive", "libarchive", "npz, zstd, xz and bzip2 files"),
    "hypre": ("Hypre", "hypre+mpi", "Algebraic multigrid for poisson"),
    "watch": ("Microhttpd", "libmicrohttpd", "The server of the live view"),
    "parquet": ("Parquet", "arrow@15:+parquet", "Parquet files"),
}


class Distcompute(CMakePackage, CudaPackage):
    """Gravity, fields, arrays and principal components on MPI ranks and GPUs."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("fast-float", type="build")
    depends_on("random123", type="build")
    depends_on("xxhash@0.8:", type="build")
    depends_on("mpi@3:")
    depends_on("hdf5@1.10.5:")
    depends_on("hwloc@2.1:")
    depends_on("jansson")
    depends_on("libpng@1.6:")
    depends_on("nlopt~python")
    depends_on("openblas")  # it has CBLAS and LAPACKE, which not every provider of blas has
    depends_on("zlib-api")
    depends_on("cuda@12:", when="+cuda")
    conflicts("cuda_arch=none", when="+cuda", msg="name the cards, as in cuda_arch=90")

    for _name, (_, _package, _purpose) in OPTIONAL.items():
        variant(_name, default=_name != "parquet", description=_purpose)
        depends_on(_package, when=f"+{_name}")

    def cmake_args(self):
        arguments = [
            self.define("DISTCOMPUTE_TESTS", False),
            self.define_from_variant("DISTCOMPUTE_GPU", "cuda"),
            self.define("BLA_VENDOR", "OpenBLAS"),
            self.define("Lapacke_LIBRARY", self.spec["openblas"].libs[0]),
            self.define("Segyio_LIBRARY", False),
            self.define("Kissfft_INCLUDE_DIR", False),
        ]
        if self.spec.satisfies("+cuda"):
            cards = self.spec.variants["cuda_arch"].value
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", ";".join(cards)))
        # Or else CMake would take the system's library.
        for name, (library, _, _) in OPTIONAL.items():
            if self.spec.satisfies(f"~{name}"):
                arguments.append(self.define(f"{library}_LIBRARY", False))
        return arguments
