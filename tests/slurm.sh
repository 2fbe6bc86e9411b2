#!/usr/bin/env bash
# Starts a Slurm cluster of two nodes on this machine, and runs tests/test_slurm.py on it.
# It needs root, Debian's slurm-wlm and iproute2, and `python` with the test-slow extra on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

# Slurm listens on every interface, so it gets a network that has only loopback.
# It gets its own processes too, which all end when this script does.
if [ -z "${CLUSTER:-}" ]; then
    CLUSTER=$(mktemp -d)
    trap 'rm -rf "$CLUSTER"' EXIT
    CLUSTER=$CLUSTER unshare --net --uts --pid --kill-child --mount-proc bash tests/slurm.sh "$@"
    exit
fi
ip link set lo up
# Slurm looks its hosts up with AI_ADDRCONFIG, which needs an address other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost

export SLURM_CONF=$CLUSTER/slurm.conf
cat > "$SLURM_CONF" <<END
ClusterName=digits
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
# A requeued job waits for its old credential to expire: two minutes, by default.
AuthInfo=socket=$CLUSTER/munge.socket,cred_expire=10
StateSaveLocation=$CLUSTER/state
SlurmdSpoolDir=$CLUSTER/%n
SlurmctldPidFile=$CLUSTER/controller.pid
SlurmdPidFile=$CLUSTER/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=6821 CPUs=1
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=6822 CPUs=1
PartitionName=all Nodes=node[1-2] Default=YES
END

mkdir "$CLUSTER"/{state,node1,node2}
mungekey --keyfile "$CLUSTER/munge.key"
munged --force --key-file "$CLUSTER/munge.key" --socket "$CLUSTER/munge.socket" \
    --pid-file "$CLUSTER/munge.pid" --seed-file "$CLUSTER/munge.seed" \
    --log-file "$CLUSTER/munge.log" 2>/dev/null
slurmctld -L "$CLUSTER/controller.log"
for node in node1 node2; do slurmd -N $node -L "$CLUSTER/$node.log"; done
timeout 60 srun --nodes 2 true || { tail "$CLUSTER"/*.log; exit 1; }

python -m pytest -m slurm tests/test_slurm.py "$@"
