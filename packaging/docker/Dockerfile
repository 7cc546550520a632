# The sandbox and the commands, for CI. From the repository's root:
#
#   docker build -f packaging/docker/Dockerfile -t hubdeck .
#   docker run --rm -p 127.0.0.1:9092:9092 -p 127.0.0.1:8081:8081 hubdeck
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked && packaging/notices.py >copyright

FROM debian:bookworm-slim
COPY --from=build /source/target/dist/hubdeck /usr/local/bin/
COPY --from=build /source/copyright /usr/local/share/doc/hubdeck/
COPY packaging/docker/run /etc/kafka/docker/run
RUN useradd --system --uid 10001 hubdeck && install -d -o hubdeck /data
USER 10001
ENV HUBDECK_HOME=/data
VOLUME /data
EXPOSE 8081 8443 9092 9093 9193 9293
HEALTHCHECK --interval=2s CMD ["hubdeck", "status"]
ENTRYPOINT ["/etc/kafka/docker/run"]
