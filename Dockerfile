FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --uid 10001 --create-home estream

# Code for the plainest processor runs on all of them, and gives the same results.
ENV NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/var/cache/estream
RUN estream demo > /dev/null && estream demo --set model.rules=paper > /dev/null \
    && python -c "from worker.codec.assignments import decode_assignments as d; list(d([]))" \
    && chown -R estream $NUMBA_CACHE_DIR

USER 10001
WORKDIR /home/estream
ENV ESTREAM_METRICS__HOST=0.0.0.0 ESTREAM_METRICS__PORT=9464
EXPOSE 9464
ENTRYPOINT ["estream"]
CMD ["run"]
