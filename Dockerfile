FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --uid 10001 --create-home estream

USER 10001
WORKDIR /home/estream
# The demo runs every kernel, which leaves them compiled in the user's cache. Compiled code
# is reused only on the same kind of processor; elsewhere the first start compiles again.
RUN estream demo > /dev/null

ENV ESTREAM_METRICS__HOST=0.0.0.0 ESTREAM_METRICS__PORT=9464
EXPOSE 9464
ENTRYPOINT ["estream"]
CMD ["run"]
