# raycl, for the head and the workers of cluster/rayjob.yaml. From the root of the checkout:
#
#   docker build --platform linux/amd64 -f cluster/Dockerfile -t raycl .
#
# PyTorch brings CUDA with it. The full Python image has the C compiler that Triton's kernels need.
FROM python:3.11-bookworm

# The dependencies have a layer of their own, so a change to the code rebuilds and pushes little.
WORKDIR /opt/raycl-source
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], *project['optional-dependencies']['transformers'], sep='\n')" \
        > /tmp/requirements.txt \
    && pip install --no-cache-dir -c constraints.txt -r /tmp/requirements.txt \
    && useradd --create-home --uid 1000 raycl
COPY . .
RUN pip install --no-cache-dir --no-deps .

# The second is where Google Kubernetes Engine mounts the driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000
WORKDIR /home/raycl
CMD ["raycl", "--help"]
