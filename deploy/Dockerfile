# From the repository's root: docker build -f deploy/Dockerfile -t REGISTRY/foregate:0.1.0 .
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# Only the last crate gets the flag, since procedural macros cannot be linked statically.
RUN cargo rustc --locked --profile dist --bin foregate -- -C target-feature=+crt-static \
    && mkdir /out \
    && cp target/dist/foregate /etc/ssl/certs/ca-certificates.crt /out/

# scripts/release.sh builds this stage alone, and gives it an /out of its own.
FROM scratch
# The roots are for the AWS APIs and registries.
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/foregate /foregate
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/foregate"]
CMD ["serve"]
