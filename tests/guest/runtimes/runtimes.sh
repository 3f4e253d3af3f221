# shellcheck shell=dash
# Records each runtime, from the host's /usr. runtimes.bats judges the results.
for module in virtio_pci 9pnet_virtio 9p; do modprobe $module; done
mkdir -p /usr
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose usr /usr

# attach_to NAME SECONDS COMMAND...: records a runtime's test program once it is under way.
attach_to() {
	name=$1 seconds=$2
	shift 2
	"$@" shares 600 >"$name.out" 2>&1 &
	until [ -s "$name.out" ]; do sleep 0.2; done
	record "$name" -F 100 --pid $! --duration "$seconds"
	kill -KILL $!
}

record native -F 100 shapes recursion 6 3000
# The recorder does not know BusyBox for a shell, so it cannot foresee this runtime.
# shellcheck disable=SC2016 # for the inner shell
record unforeseen -F 100 sh -c 'name=pyth; /usr/bin/${name}on3 -S /programs/calls.py shares 4'
attach_to python 3 /usr/bin/python3 -S /programs/calls.py
attach_to php 3 /programs/php -n /programs/calls.php
attach_to ruby 3 /usr/bin/ruby --disable-gems /programs/calls.rb
attach_to java 8 /programs/java -XX:+PerfDisableSharedMem -XX:TieredStopAtLevel=1 -cp /programs Calls
attach_to node 10 /programs/node /programs/calls.js
