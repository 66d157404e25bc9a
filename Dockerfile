# The image of finale-operator. See docs/operator.md.
ARG BUILDER=rust:1.95-bookworm
ARG BASE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package finale-operator

FROM ${BASE}
COPY --from=build /src/target/release/finale-operator /usr/local/bin/finale-operator
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/finale-operator"]
