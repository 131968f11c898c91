# For .ci/check-python. PyPI's torch would bring gigabytes of CUDA libraries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python =3.12
  - pip
  - nanobind >=2.12
  - scikit-build-core
  - numpy
  - pytest
  - ase
  - pytorch =*=cpu_generic*
  - h5py
  - tqdm
  - pip:
      - alchemlyb
      - openmm==8.6.*  # conda-forge's needs CUDA and ROCm libraries.
