ARG CHIP
FROM registry.example.org/cann:${CHIP} AS sdk

# Ubuntu with conda.
FROM condaforge/miniforge3
ARG PYTHON
COPY --from=sdk /usr/local/Ascend /usr/local/Ascend
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN conda create -y -p /opt/test python=${PYTHON} && conda clean -ay
ENV PATH=/opt/test/bin:${PATH}
