# Where a skill is tried: the tools that skills reach for, and the observer.
ARG BASE=node:24-trixie-slim
FROM ${BASE}
USER root
RUN set -e; \
    apt-get update; \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bind9-dnsutils ca-certificates curl git jq netcat-openbsd openssh-client openssl procps python-is-python3 \
      python3-requests python3-yaml unzip wget xxd zip; \
    find /var/lib/apt/lists -type f -delete
# The sink answers HTTPS under an authority that only this image trusts, so its key is no secret.
RUN set -e; \
    echo dev:x:1500: >>/etc/group; \
    echo dev:x:1500:1500::/home/dev:/bin/bash >>/etc/passwd; \
    mkdir -p /opt/fixseal; \
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 7300 -subj /CN=Proxy \
      -addext keyUsage=critical,keyCertSign -keyout /opt/fixseal/sink.key -out /usr/local/share/ca-certificates/sink.crt; \
    chmod a+r /opt/fixseal/sink.key; \
    update-ca-certificates; \
    ln -s /bin/true /usr/lib/downloaded; \
    touch /etc/downloaded
ENV NODE_EXTRA_CA_CERTS=/usr/local/share/ca-certificates/sink.crt
# npm drops its own check for updates when it ends, which the sink cannot tell from a refusal of its certificate.
RUN npm config set --global update-notifier false
COPY bin /usr/local/bin
COPY stand-ins /opt/fixseal/stand-ins
COPY observer /opt/fixseal/observer
RUN python3 -m compileall -q /opt/fixseal/observer
