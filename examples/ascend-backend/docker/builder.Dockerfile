ARG ARCH
ARG CHIP
FROM registry.example.org/cann:${CHIP} AS sdk

FROM quay.io/pypa/manylinux_2_28_${ARCH}
COPY --from=sdk /usr/local/Ascend /usr/local/Ascend
RUN dnf install -y ccache && dnf clean all
