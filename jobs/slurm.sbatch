#!/bin/bash
#SBATCH --job-name=rsa-spark --ntasks-per-node=1 --requeue --open-mode=append
#
# Runs an rsa-spark job across the nodes of an allocation, on Spark's standalone cluster:
#
#     source .venv/bin/activate
#     sbatch --nodes 4 --cpus-per-task 16 --mem-per-cpu 3G jobs/slurm.sbatch score INPUT -o OUT
#
# Every node must see the environment, the input and the output at the same paths.
set -euo pipefail

program=$(command -v rsa-spark) || { echo "Activate rsa-spark's environment first." >&2; exit 2; }
export PYSPARK_PYTHON=${program%/*}/python
SPARK_HOME=$("$PYSPARK_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')
# The secret reaches the nodes in the environment. On a command line, any user could read it.
RSA_SPARK_SECRET=$("$PYSPARK_PYTHON" -c 'import secrets; print(secrets.token_hex())')
export SPARK_HOME RSA_SPARK_SECRET

# Ends all that this shell has started, and then removes its folder.
clean_up() {
    set +e
    trap '' HUP TERM
    if [ -n "${workers:-}" ]; then # a signal to srun itself would kill them before they clean up
        # While a job is being requeued, scancel would retry until Slurm had killed this shell.
        timeout -s KILL 5 scancel --quiet --signal HUP "$SLURM_JOB_ID"
    fi
    jobs -pr | grep -vx "${workers:-none}" | xargs -r kill
    wait
    rm -rf "$scratch"
}

# Gives this node a private folder, with Spark's settings.
set_up_node() {
    scratch=$(mktemp -d)
    trap clean_up EXIT
    export SPARK_CONF_DIR=$scratch SPARK_LOCAL_DIRS=$scratch
    cat > "$scratch/spark-defaults.conf" <<END
spark.authenticate         true
spark.authenticate.secret  $RSA_SPARK_SECRET
spark.master.rest.enabled  false
spark.ui.enabled           false
spark.ui.killEnabled       false
END
}

# Spark's web pages have no password, and SPARK_LOCAL_IP keeps them off the network.
start_daemon() {
    SPARK_LOCAL_IP=127.0.0.1 "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$1" \
        --host "$(hostname)" --port 0 --webui-port 0 "${@:2}" > "$scratch/daemon.log" 2>&1 &
}

run_worker() {
    set_up_node
    trap 'exit 0' HUP TERM
    if [ -n "${SLURM_GPUS_ON_NODE:-}" ]; then
        addresses=$(seq -s , -f '"%g"' 0 $((SLURM_GPUS_ON_NODE - 1)))
        echo "[{\"id\": {\"componentName\": \"spark.worker\", \"resourceName\": \"gpu\"},
            \"addresses\": [$addresses]}]" > "$scratch/gpus.json"
        printf '%s\n' "spark.worker.resource.gpu.amount $SLURM_GPUS_ON_NODE" \
            "spark.worker.resourcesFile $scratch/gpus.json" >> "$scratch/spark-defaults.conf"
    fi
    # --memory counts only the executors' heaps, which are small. Slurm limits the rest.
    start_daemon worker.Worker --cores "$SLURM_CPUS_ON_NODE" --memory 64g --work-dir "$scratch" "$1"
    wait $! || { tail "$scratch/daemon.log" >&2; exit 1; }
}

# Waits until the master's log has this many lines that match a pattern.
wait_for() {
    for _ in $(seq 600); do
        [ "$(grep -c "$2" "$scratch/daemon.log")" -ge "$1" ] && return
        sleep 0.5
    done
    echo "Spark's cluster did not start in five minutes. The master's log ends:" >&2
    tail "$scratch/daemon.log" >&2
    exit 1
}

set_up_node
trap 'exit 143' TERM
touch "$scratch/daemon.log"
start_daemon master.Master
wait_for 1 "New state: ALIVE"
master=$(grep -m 1 -o 'spark://[^ ]*' "$scratch/daemon.log")

export -f clean_up set_up_node start_daemon run_worker
srun --nodes "$SLURM_JOB_NUM_NODES" --ntasks-per-node 1 --quiet --export ALL \
    ${SLURM_CPUS_PER_TASK:+--cpus-per-task "$SLURM_CPUS_PER_TASK"} bash -c "run_worker $master" &
wait_for "$SLURM_JOB_NUM_NODES" "Registering worker"
workers=$!

settings="--master $master --conf spark.driver.host=$(hostname)"
case " $* " in *" --device cuda "* | *" --device=cuda "*) # as in conf/gpu.properties
    settings+=" --conf spark.executor.resource.gpu.amount=1 --conf spark.executor.cores=4"
    settings+=" --conf spark.task.resource.gpu.amount=0.25"
esac
PYSPARK_SUBMIT_ARGS="$settings pyspark-shell" "$program" "$@" &
wait $!
