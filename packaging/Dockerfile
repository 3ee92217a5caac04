# From the project's root: docker build -f packaging/Dockerfile -t sqlward .

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && mkdir /state

# The C library and certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/sqlward /usr/local/bin/sqlward
COPY --from=build --chown=65532:65532 /state /state
USER 65532:65532
# The audit log and the budgets go to /state/sqlward.
ENV XDG_STATE_HOME=/state
VOLUME /state
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/sqlward"]
CMD ["serve", "--policy", "/etc/sqlward/sqlward.toml", "--http", "0.0.0.0:8080"]
