FROM node:22-bookworm-slim AS dashboard
WORKDIR /src/frontend
COPY frontend/package.json frontend/package-lock.json frontend/.npmrc ./
RUN npm ci --include=dev
COPY frontend/ ./
RUN npm run build

FROM python:3.11-slim-bookworm AS install
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements/runtime.txt ./
RUN python -m venv /opt/opdiff && /opt/opdiff/bin/pip install -r runtime.txt
COPY pyproject.toml hatch_build.py README.md ./
COPY alembic/ alembic/
COPY backend/ backend/
# Without Node.js, the build hook packages the dashboard as it finds it.
COPY --from=dashboard /src/backend/opdiff/static/ backend/opdiff/static/
RUN /opt/opdiff/bin/pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home opdiff && install -d -o opdiff -g opdiff /data
COPY --from=install /opt/opdiff /opt/opdiff
ENV PATH=/opt/opdiff/bin:$PATH OPDIFF_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/opdiff
EXPOSE 8000
CMD ["opdiff", "serve", "--host", "0.0.0.0"]
