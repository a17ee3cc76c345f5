ARG ARCH
FROM quay.io/pypa/manylinux_2_28_${ARCH}
RUN dnf install -y ccache && dnf clean all
