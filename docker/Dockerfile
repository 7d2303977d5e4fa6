# From the top of the repository:
#   docker build -f docker/Dockerfile -t expander .                        serves
#   docker build -f docker/Dockerfile -t expander-tools --target tools .   also tunes, builds and benchmarks

FROM python:3.15-slim-trixie AS installed
ENV PATH=/opt/expander/bin:$PATH EXPANDER_HOME=/var/lib/expander
WORKDIR /usr/src/expander
COPY . .
RUN python3 -m venv /opt/expander \
    && pip install --no-cache-dir --quiet --constraint constraints.txt . \
    && expander build \
    && expander precompute \
    && cp docker/healthcheck.py /opt/expander/ \
    && install -d -o 10001 -g 0 -m 775 /var/lib/expander/profiles

FROM installed AS tools
# The bench extra has no wheel for Arm.
RUN if [ "$(uname -m)" = x86_64 ]; then pip install --no-cache-dir --quiet --constraint constraints.txt ".[bench]"; fi
USER 10001:0
ENTRYPOINT ["expander"]

FROM installed AS trimmed
RUN pip uninstall --quiet --yes \
    aiohttp elasticsearch hf-xet joblib nltk py-rattler scipy pip

FROM python:3.15-slim-trixie
ENV PATH=/opt/expander/bin:$PATH EXPANDER_HOME=/var/lib/expander EXPANDER_HOST=0.0.0.0
COPY --from=trimmed /opt/expander /opt/expander
COPY --from=trimmed /var/lib/expander /var/lib/expander
USER 10001:0
EXPOSE 9280
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s CMD ["python", "-IS", "/opt/expander/healthcheck.py"]
ENTRYPOINT ["expander"]
CMD ["serve"]
