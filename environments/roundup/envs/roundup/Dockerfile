FROM python:3.13-slim
WORKDIR /srv/environment
COPY package/ package/
RUN python3 -m pip install --no-cache-dir package/soundstage-0.1.0-py3-none-any.whl
COPY . .
ENV ENVIRONMENT_NAME=roundup MCP_HOST=0.0.0.0 MCP_PORT=18765
EXPOSE 18765
CMD ["sh", "-c", "exec python3 -m soundstage serve . --trust-code $([ -n \"$SOUNDSTAGE_CONTROL_TOKEN\" ] || echo --no-tasks) --name \"$ENVIRONMENT_NAME\" --host \"$MCP_HOST\" --port \"$MCP_PORT\""]
