FROM python:3.11-slim AS build
RUN python -m venv /opt/headstart
WORKDIR /source
COPY requirements/run.txt ./
RUN /opt/headstart/bin/pip install --no-cache-dir -r run.txt
COPY pyproject.toml README.md ./
COPY service service
COPY workers workers
RUN /opt/headstart/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/headstart /opt/headstart
RUN useradd --uid 10001 --create-home headstart && install -d -o headstart -m 700 /data
USER headstart
WORKDIR /home/headstart
ENV PATH=/opt/headstart/bin:$PATH HEADSTART_DATA_DIR=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["headstart", "serve", "--host", "0.0.0.0"]
