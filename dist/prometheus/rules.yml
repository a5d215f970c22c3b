# Recording and alerting rules for hpc-textfile. docs/alerts.md describes them, and has the command that
# adapts them to another --prefix.
#
# - Within a group, the order matters.
# - A rule that remembers something reads its own last result, so no rule reads more than an hour of samples.
# - Joins use `ignoring` where they can, so that your own labels pass through.
# - Most of the cost is in reading a series for every port. tests/bench/rules measures it.
# - The lists of counters follow the error classes of the binary. Tests compare both with tests/support/error_classes.txt.
groups:
  - name: hpc-textfile-records
    rules:
      - record: port:infiniband_link_up:bool
        expr: infiniband_state_id > bool 1
      - record: port:infiniband_link_downs:increase15m
        # link_downed also counts a flap between two collections. For a port without that counter, we count how often
        # its state fell. A fall to INIT is the subnet manager's fault, so a port that had one uses link_up instead.
        expr: >
          round(increase(infiniband_link_downed_total[15m])) > 0
          or sum without (counter) (round(increase(infiniband_hw_stat_total{port!="", counter="link_downed"}[15m]))) > 0
          or (resets(infiniband_state_id[15m])
              unless ignoring (problem) present_over_time(infiniband_problem{problem="no_subnet_manager"}[15m]))
          or resets(port:infiniband_link_up:bool[15m])
      - record: counter:infiniband_drops:rate5m
        # A `counter:` record has a series only while that counter rises. The label `counter` is its file name in sysfs.
        # bnxt_re shows some counters twice. `or ignoring (counter)` uses the copy only if the standard one is absent.
        expr: |
          label_replace((rate(infiniband_port_discards_transmitted_total[5m])
            or ignoring (counter) rate(infiniband_hw_stat_total{port!="", counter="tx_roce_discards"}[5m])) > 0, "counter", "port_xmit_discards", "counter", "")
          or label_replace(rate(infiniband_out_of_buffer_drops_total[5m]) > 0, "counter", "out_of_buffer", "counter", "")
          or rate(infiniband_hw_stat_total{port!="", counter=~"rx_drops|ip4InDiscards|ip6InDiscards|ip4InTruncatedPkts|ip6InTruncatedPkts|rx_roce_discards"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"rx_out_of_buffer|resp_rx_outof_buf|rx_rdma_mtu_discard_pkts|PktDrop|send_err"}[5m]) > 0

  - name: hpc-textfile-peer-records
    rules:
      - record: port:infiniband_last_peer:timestamp
        # When each port's peer was last seen. A link that is down cannot carry a MAD, so we keep its peer for a week.
        # We forget a peer that turns up on another port of the node, because device names shift if an HCA is missing at boot.
        expr: >
          topk without (peer_guid, peer_name, peer_port, peer_type) (1,
            time() * infiniband_peer_info
            or on (job, instance, peer_guid, peer_port)
              last_over_time(port:infiniband_last_peer:timestamp[30m]) > time() - 7 * 86400
          )
      - record: counter:infiniband_peer_link_errors:rate5m
        # After a cable is moved, the counters continue with another switch port's values.
        # So we leave out a port that had two peers in the window.
        expr: |
          (
            label_replace(rate(infiniband_peer_symbol_error_total[5m]) > 0, "counter", "symbol_error", "", "")
            or label_replace(rate(infiniband_peer_link_error_recovery_total[5m]) > 0, "counter", "link_error_recovery", "", "")
            or label_replace(rate(infiniband_peer_port_errors_received_total[5m]) > 0, "counter", "port_rcv_errors", "", "")
            or label_replace(rate(infiniband_peer_local_link_integrity_errors_total[5m]) > 0, "counter", "local_link_integrity_errors", "", "")
            or label_replace(rate(infiniband_peer_excessive_buffer_overrun_errors_total[5m]) > 0, "counter", "excessive_buffer_overrun_errors", "", "")
          )
          unless ignoring (counter) count without (peer_guid, peer_port) (
            group without (peer_name, peer_type) (present_over_time(infiniband_peer_info[5m]))
          ) > 1

  - name: hpc-textfile-health-records
    rules:
      # Without --expect-ports, a node must have its best count of healthy ports of the last week.
      - record: instance:infiniband_ports_reached:count
        # The higher of today's and yesterday's count. Yesterday's restores the best count after an outage of Prometheus.
        # It also adds a day to the six days of the next rule.
        expr: infiniband_ports_healthy offset 1d > infiniband_ports_healthy or infiniband_ports_healthy
      - record: instance:infiniband_ports_best:timestamp
        expr: >
          time() + 0 * (instance:infiniband_ports_reached:count
            unless instance:infiniband_ports_reached:count < last_over_time(instance:infiniband_ports_best:count[30m]))
          or last_over_time(instance:infiniband_ports_best:timestamp[30m]) > time() - 6 * 86400
      - record: instance:infiniband_ports_best:count
        expr: >
          last_over_time(instance:infiniband_ports_best:count[30m]) and instance:infiniband_ports_best:timestamp < time()
          or instance:infiniband_ports_reached:count
      - record: port:infiniband_was_in_use:bool
        # The last result of the next rule, but only for the few nodes that lack a port now.
        expr: >
          last_over_time(port:infiniband_in_use:bool[30m])
          and ignoring (device, port) (instance:infiniband_ports_best:count
            unless infiniband_ports_healthy >= (infiniband_ports_expected or instance:infiniband_ports_best:count))
      - record: port:infiniband_in_use:bool
        # Whether the port worked when its node last had all its ports. This distinguishes a dead port from an unused one.
        # We forget it if the node is now expected to have more ports than worked then.
        expr: >
          (
            0 * group without (problem) (infiniband_problem{port!="", problem!~"below_best_rate|miscabled"})
            or infiniband_state_id == bool 4
          ) and ignoring (device, port) (infiniband_ports_healthy > 0) >= (infiniband_ports_expected or instance:infiniband_ports_best:count)
          or
          port:infiniband_was_in_use:bool
            unless ignoring (device, port) sum without (device, port) (port:infiniband_was_in_use:bool)
              < (infiniband_ports_expected or instance:infiniband_ports_best:count and infiniband_ports_healthy)
      - record: port:infiniband_fault:info
        # What is wrong with each port, unless we know that it is unused. We call a port missing only if the collector
        # could list all ports. If there is a --plan, it decides which ports are used and which one is missing.
        expr: >
          infiniband_problem{problem=~"down|disabled|no_subnet_manager|slow|missing"}
            unless ignoring (problem) (port:infiniband_in_use:bool == 0 unless ignoring (switch, switch_port) infiniband_plan_info)
          or label_replace(
            port:infiniband_was_in_use:bool == 1
              and ignoring (device, port) infiniband_ports
              unless infiniband_state_id unless ignoring (problem) infiniband_problem
              unless ignoring (device, port, switch, switch_port) infiniband_plan_info,
            "problem", "missing", "", "")
      - record: instance:infiniband_ports_lacking:count
        # While an HCA hangs, there is no count of healthy ports. We then count the faults that we know of.
        expr: >
          (infiniband_ports_expected or instance:infiniband_ports_best:count) - infiniband_ports_healthy > 0
          or (count without (device, port, problem) (port:infiniband_fault:info)
              unless infiniband_ports_healthy unless infiniband_check_status < 2)
          or (infiniband_check_status == 2) ^ 0
      - record: fleet:infiniband_nodes_without_subnet_manager:count
        # Every port passes through INIT when it comes up. So a port counts only if it was also faulty three minutes ago.
        expr: >
          count(count without (device, port) (
            port:infiniband_fault:info{problem="no_subnet_manager"} and port:infiniband_fault:info offset 3m
          ))

  - name: hpc-textfile-collection-records
    rules:
      - record: collector:hpc_textfile_stale:seconds
        # The age of a file that is too old. We use the node's own clock if we have it, because that clock may be wrong.
        # The slowest timer runs every 5 minutes. The drain hook is left out, because it may run only around jobs.
        expr: >
          (
            max by (job, instance) (node_time_seconds) - on (job, instance) group_right hpc_textfile_collect_timestamp_seconds{collector!="drain"}
            or timestamp(hpc_textfile_collect_timestamp_seconds{collector!="drain"}) - hpc_textfile_collect_timestamp_seconds
          ) > 660
      - record: collector:hpc_textfile_last_seen:timestamp
        # If a collector returns with new labels, its old series becomes 0, so that it does not count as vanished.
        expr: >
          timestamp(hpc_textfile_collect_success)
          or 0 * last_over_time(collector:hpc_textfile_last_seen:timestamp[30m])
            and on (job, instance, collector) (hpc_textfile_collect_success unless last_over_time(collector:hpc_textfile_last_seen:timestamp[30m]))
          or last_over_time(collector:hpc_textfile_last_seen:timestamp[30m]) > time() - 7 * 86400
      - record: collector:hpc_textfile_vanished:seconds
        expr: >
          (time() - (collector:hpc_textfile_last_seen:timestamp{collector!="drain"} > 0) unless hpc_textfile_collect_success)
          and on (job, instance) up == 1

  - name: hpc-textfile-infiniband
    rules:
      - record: instance:hpc_textfile_just_booted:seconds
        # A boot causes link errors, drops and link downs, which stay in the rules' windows for 20 minutes.
        # The alerts that this suppresses have no `for`. So it must be in their group, and survive a missed scrape.
        expr: last_over_time(node_time_seconds[15m]) - last_over_time(node_boot_time_seconds[15m]) < 20 * 60
      - record: port:infiniband_link_downs:increase30m
        # Only a link that went down has a series, so the alert can cheaply read an hour of this.
        expr: >
          sum without (half) (
            port:infiniband_link_downs:increase15m > 0
            or label_replace(port:infiniband_link_downs:increase15m offset 15m > 0, "half", "earlier", "", "")
              unless on (job, instance) instance:hpc_textfile_just_booted:seconds offset 15m
          )
          unless on (job, instance) instance:hpc_textfile_just_booted:seconds

      - alert: InfinibandTooFewHealthyPorts
        # The summary looks up the causes. As labels, they would start a new alert whenever a port's fault changes.
        # A node whose only fault is the subnet manager is covered by the next alert.
        expr: >
          instance:infiniband_ports_lacking:count unless (
            instance:infiniband_ports_lacking:count
              <= count without (device, port, problem) (port:infiniband_fault:info{problem="no_subnet_manager"})
            and on () fleet:infiniband_nodes_without_subnet_manager:count >= 3
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $node := "" }}{{ range $name, $text := $labels }}
            {{- if ne $name "__name__" }}{{ $node = printf "%s%s=%q," $node $name $text }}{{ end }}{{ end }}
            {{- $labels.instance }} lacks {{ $value }} healthy InfiniBand port{{ if gt $value 1.0 }}s{{ end }}
            {{- $faults := query (printf "port:infiniband_fault:info{%s} or ignoring (problem) infiniband_problem{%[1]s problem=~'below_best_rate|no_verbs_device|unreadable|no_answer'}" $node) }}
            {{- range sortByLabel "device" $faults }}; {{ .Labels.device }}{{ with .Labels.port }} port {{ . }}{{ end }}
            {{- $port := printf "%s device=%q, port=%q" $node .Labels.device .Labels.port }}
            {{- range query (printf "topk(1, port:infiniband_far_end:info{%s})" $port) }}
            to {{ with .Labels.peer_name }}{{ . }} {{ end }}port {{ or .Labels.peer_port "unknown" }}{{ with .Labels.peer_guid }} ({{ . }}){{ end }}
            {{- end }}: {{ reReplaceAll "_" " " .Labels.problem }}
            {{- if match "slow|rate" .Labels.problem }}
            {{- range query (printf "infiniband_rate_bytes_per_second{%s} / 125e6" $port) }} at {{ .Value }} Gb/s{{ end }}
            {{- end }}{{ else }}; the cause is unknown, and may be a missing adapter{{ end }}
          action: Drain the node, and run hpc-textfile ib --format table there. Check the cable and the switch port. If an HCA is missing, read lspci and dmesg.
      - alert: InfinibandSubnetManagerMissing
        expr: fleet:infiniband_nodes_without_subnet_manager:count >= 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} nodes have links that no subnet manager brings up"
          action: Run sminfo, and start or fix the subnet manager. Do not drain the nodes.
      - alert: InfinibandLinkFlapping
        # The alert lasts for an hour, because a flapping link is up most of the time.
        expr: max_over_time(port:infiniband_link_downs:increase30m[1h]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} went down {{ $value }} times in 30 minutes"
          action: Drain the node, and reseat or replace the cable.
          # We look up the peer here. With a join, a missing or changed peer would drop or restart the alert.
          switch_port: &switch_port >-
            {{ $port := "" }}{{ range $name, $text := $labels }}
            {{- if not (match "^(__name__|counter|problem)$" $name) }}{{ $port = printf "%s%s=%q," $port $name $text }}{{ end }}{{ end }}
            {{- range query (printf "topk(1, port:infiniband_far_end:info{%s})" $port) }}
            {{- with .Labels.peer_name }}{{ . }} {{ end }}port {{ or .Labels.peer_port "unknown" }}{{ with .Labels.peer_guid }} ({{ . }}){{ end }}
            {{- else }}unknown{{ end }}
      - alert: InfinibandFarEndErrorsRising
        expr: >
          60 * sum without (counter) (sum_over_time(counter:infiniband_peer_link_errors:rate5m[15m:1m])) > 10
          unless on (job, instance) instance:hpc_textfile_just_booted:seconds
        labels: {severity: warning}
        annotations:
          summary: >-
            The far end of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} counted
            about {{ printf "%.0f" $value }} link errors in 15 minutes
          action: Clean or replace the cable. The errors are in what the node sends.
          switch_port: *switch_port
      - alert: InfinibandPacketsDropped
        # A port without a link discards every packet. Other alerts report that port.
        expr: >
          60 * sum_over_time(counter:infiniband_drops:rate5m[15m:1m]) > 100
          unless ignoring (counter) infiniband_state_id != 4
          unless on (job, instance) instance:hpc_textfile_just_booted:seconds
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} dropped
            about {{ printf "%.0f" $value }} packets in 15 minutes, as {{ $labels.counter }}
          action: Look at the load and at the job's receive buffers. Drops do not point at the cable.
          switch_port: *switch_port
      - alert: InfinibandMiscabled
        expr: infiniband_problem{problem="miscabled"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} does not lead to its planned switch port
            {{- range query (printf "topk(1, infiniband_plan_info{instance=%q, device=%q, port=%q})" $labels.instance $labels.device $labels.port) -}}
            , {{ .Labels.switch }}{{ with .Labels.switch_port }} port {{ . }}{{ end }}{{ end }}
          action: Move the cable to the planned port, or correct the plan.
          switch_port: *switch_port
      - alert: InfinibandWrongFirmware
        expr: infiniband_problem{problem="wrong_firmware"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} has other firmware than planned
            {{- range query (printf "topk(1, infiniband_info{instance=%q, device=%q})" $labels.instance $labels.device) -}}
            : {{ .Labels.firmware_version }}{{ end }}
          action: Update the firmware and reboot the node, or correct the plan.
      - alert: InfinibandCounterSaturated
        # The 32-bit port_xmit_wait fills up on any busy fabric.
        expr: infiniband_saturated{counter!="port_xmit_wait"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} is full, and has stopped counting"
          action: Note its value, then clear it with perfquery -R -C {{ $labels.device }} -P {{ $labels.port }} on the node.
          switch_port: *switch_port
      - alert: InfinibandFarEndCounterSaturated
        # We judge only link errors at the far end. A switch port's other counters fill up in normal use.
        expr: |
          infiniband_peer_saturated{counter=~"symbol_error|link_error_recovery|port_rcv_errors|local_link_integrity_errors|excessive_buffer_overrun_errors"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.counter }} at the far end of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }}
            is full, and has stopped counting
          action: Note its value, then clear that switch port's counters. Until then, new errors there go unseen.
          switch_port: *switch_port
      - alert: InfinibandAdapterUnreadable
        expr: infiniband_problem{problem=~"unreadable|no_answer"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}{{ with $labels.port }} port {{ . }}{{ end }}
            {{ if eq $labels.problem "no_answer" }}gives no answer in time{{ else }}cannot be read{{ end }}
          action: Read dmesg there, since the driver or the firmware may hang. Until it answers, its health is unknown.
      - alert: InfinibandAdapterErrorsRising
        # An EFA port stays ACTIVE when its firmware has stopped, so this counter is the only sign.
        expr: increase(infiniband_hw_stat_total{port="", counter="no_completion_cmds"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The firmware of {{ $labels.instance }} {{ $labels.device }} has left commands unanswered"
          action: Drain the node and read dmesg there. The adapter may need a reset, which a reboot gives.
      - alert: InfinibandPcieLinkSlow
        expr: group without (problem) (infiniband_problem{problem="pcie_slow"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} runs PCIe at
            {{- range query (printf "min(infiniband_pcie_link_speed_transfers_per_second{instance=%q, device=%q}) / 1e9" $labels.instance $labels.device) }} {{ .Value }}{{ else }} too few{{ end }} GT/s
            {{- range query (printf "max(infiniband_pcie_max_link_speed_transfers_per_second{instance=%q, device=%q}) / 1e9" $labels.instance $labels.device) }} of {{ .Value }}{{ end }}
          action: Reseat the HCA, and check the BIOS. If the slot is that slow by design, say so with --expect-pcie-speed.

  # The next two groups are two thirds of the cost, and no critical alert needs them. A large fleet can run them less
  # often: remove the # before each `interval`. Keep it below 5 minutes, or their series will have gaps.
  - name: hpc-textfile-slow-records
    # interval: 3m
    rules:
      - record: port:infiniband_receive_bytes:rate5m
        # A full 32-bit counter stops counting. Its port gets no series, because a rate of 0 would look like an idle link.
        expr: >
          rate(infiniband_legacy_data_received_bytes_total[5m])
          or (rate(infiniband_port_data_received_bytes_total[5m])
              unless ignoring (counter) infiniband_saturated{counter="port_rcv_data"})
      - record: port:infiniband_transmit_bytes:rate5m
        expr: >
          rate(infiniband_legacy_data_transmitted_bytes_total[5m])
          or (rate(infiniband_port_data_transmitted_bytes_total[5m])
              unless ignoring (counter) infiniband_saturated{counter="port_xmit_data"})
      - record: port:infiniband_receive_utilisation:ratio
        expr: port:infiniband_receive_bytes:rate5m / (infiniband_rate_bytes_per_second > 0)
      - record: port:infiniband_transmit_utilisation:ratio
        expr: port:infiniband_transmit_bytes:rate5m / (infiniband_rate_bytes_per_second > 0)
      - record: counter:infiniband_transport_errors:rate5m
        expr: |
          label_replace(rate(infiniband_local_ack_timeout_errors_total[5m]) > 0, "counter", "local_ack_timeout_err", "counter", "")
          or label_replace(rate(infiniband_packet_sequence_errors_total[5m]) > 0, "counter", "packet_seq_err", "counter", "")
          or rate(infiniband_hw_stat_total{port!="", counter=~"req_transport_retries_exceeded|sq_num_tree|sq_num_rree|sq_num_to|sq_num_oos|rq_num_oos"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"rq_num_dup|retrans_timeout_events|unresponsive_remote_events|impaired_remote_conn_events|tcpRetransSegs|tcpInProtoErrors"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"tcpInOptErrors|RetransSegs|InProtoErrors|InOptErrors|RTO|Nak Sequence Error"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"Nak Sequence Error Implied|Rcvd Out of order packets|to_retransmits|seq_err_naks_rcvd|max_retry_exceeded|missing_resp"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"dup_req|oos_drop_count|req_tx_retry_excd_err|tx_rdma_ack_timeout|req_rx_pkt_seq_err|req_rx_impl_nak_seq_err"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"req_rx_dup_response|resp_rx_dup_request|resp_rx_outouf_seq|resp_tx_pkt_seq_err|RcTimeOut|RcSeqNak"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"SeqNak|RdmaSeq|RcDupRew|retry_exceeded_err|retry_rnr_exceeded_err|completer_retry_err"}[5m]) > 0
          or rate(infiniband_hw_stat_total{port!="", counter=~"rcvd_seq_err|out_of_seq_request"}[5m]) > 0
      - record: counter:infiniband_peer_events:rate5m
        # The far end's link errors, and its other counters. It leaves out a moved cable in the same way.
        expr: >
          counter:infiniband_peer_link_errors:rate5m or (
            label_replace(rate(infiniband_peer_link_downed_total[5m]) > 0, "counter", "link_downed", "", "")
            or label_replace(rate(infiniband_peer_port_discards_transmitted_total[5m]) > 0, "counter", "port_xmit_discards", "", "")
            or label_replace(rate(infiniband_peer_port_transmit_wait_total[5m]) > 0, "counter", "port_xmit_wait", "", "")
          )
          unless ignoring (counter) count without (peer_guid, peer_port) (
            group without (peer_name, peer_type) (present_over_time(infiniband_peer_info[5m]))
          ) > 1
      - record: port:infiniband_far_end:info
        # Where each cable leads, with the switch's short name. If no peer has been seen, this is what --plan says.
        expr: >
          sgn(label_replace(
            topk without (peer_guid, peer_name, peer_port, peer_type) (1, port:infiniband_last_peer:timestamp),
            "peer_name", "$1", "peer_name", "MF0;([^:]+):[^/]*/U1"))
          or ignoring (peer_guid, peer_name, peer_port, peer_type)
            max without (switch, switch_port) (label_replace(label_replace(
              infiniband_plan_info{switch!=""} or infiniband_plan_info{switch_port!=""},
              "peer_name", "$1", "switch", "(.*)"), "peer_port", "$1", "switch_port", "(.*)"))

  - name: hpc-textfile-slow-warnings
    # interval: 3m
    rules:
      - record: counter:infiniband_link_errors:rate5m
        expr: |
          label_replace(rate(infiniband_symbol_error_total[5m]) > 0, "counter", "symbol_error", "counter", "")
          or label_replace(rate(infiniband_link_error_recovery_total[5m]) > 0, "counter", "link_error_recovery", "counter", "")
          or label_replace((rate(infiniband_port_errors_received_total[5m])
            or ignoring (counter) rate(infiniband_hw_stat_total{port!="", counter="rx_roce_errors"}[5m])) > 0, "counter", "port_rcv_errors", "counter", "")
          or label_replace(rate(infiniband_local_link_integrity_errors_total[5m]) > 0, "counter", "local_link_integrity_errors", "counter", "")
          or label_replace(rate(infiniband_excessive_buffer_overrun_errors_total[5m]) > 0, "counter", "excessive_buffer_overrun_errors", "counter", "")
          or label_replace(rate(infiniband_rx_icrc_encapsulated_errors_total[5m]) > 0, "counter", "rx_icrc_encapsulated", "counter", "")
          or rate(infiniband_hw_stat_total{port!="", counter="CRC errors"}[5m]) > 0
      - record: port:infiniband_link_errors:increase15m
        # The sum of the errors that point at a cable or a transceiver. A port may lack any of the counters.
        expr: |
          sum without (counter) (
            label_replace(increase(infiniband_symbol_error_total[15m]) > 0, "counter", "symbol_error", "counter", "")
            or label_replace(increase(infiniband_link_error_recovery_total[15m]) > 0, "counter", "link_error_recovery", "counter", "")
            or label_replace(increase(infiniband_local_link_integrity_errors_total[15m]) > 0, "counter", "local_link_integrity_errors", "counter", "")
            or label_replace(increase(infiniband_excessive_buffer_overrun_errors_total[15m]) > 0, "counter", "excessive_buffer_overrun_errors", "counter", "")
            or label_replace(increase(infiniband_rx_icrc_encapsulated_errors_total[15m]), "counter", "rx_icrc_encapsulated", "counter", "")
            or increase(infiniband_hw_stat_total{port!="", counter="CRC errors"}[15m])
            or (increase(infiniband_port_errors_received_total[15m])
              or ignoring (counter) increase(infiniband_hw_stat_total{port!="", counter="rx_roce_errors"}[15m]))
          )
      - alert: InfinibandErrorsRising
        # There is no `for`, because one burst leaves the window after 15 minutes.
        # The second line repeats instance:hpc_textfile_just_booted:seconds, because that record's group may not have run yet.
        expr: >
          port:infiniband_link_errors:increase15m > 10
          unless on (job, instance) last_over_time(node_time_seconds[15m]) - last_over_time(node_boot_time_seconds[15m]) < 20 * 60
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} counted about {{ printf "%.0f" $value }} link errors in 15 minutes
            {{- range query (printf "topk(1, max_over_time(counter:infiniband_link_errors:rate5m{instance=%q, device=%q, port=%q}[15m]))" $labels.instance $labels.device $labels.port) -}}
            , mostly {{ .Labels.counter }}{{ end }}
          action: Clean or replace the cable, and compare with the counters of the switch port.
          switch_port: *switch_port
      - record: port:infiniband_active_rate:bytes_per_second
        # The rate of each active port. Ports with the same board_id and link_layer should run at the same rate.
        expr: >
          (infiniband_rate_bytes_per_second and infiniband_state_id == 4)
          * ignoring (port, board_id) group_left (board_id) group without (firmware_version, hca_type) (infiniband_info)
          * ignoring (board_id, link_layer) group_left (link_layer) topk without (link_layer) (1,
              group without (lid, width, speed, pci_address, source) (infiniband_port_info))
      - alert: InfinibandSlowerThanSiblings
        # If the median equals the maximum, most of the similar ports run at that rate.
        expr: >
          max without (board_id, link_layer) (
            port:infiniband_active_rate:bytes_per_second / ignoring (device, port) group_left () (
              quantile without (device, port) (0.5, port:infiniband_active_rate:bytes_per_second)
              == max without (device, port) (port:infiniband_active_rate:bytes_per_second))
          ) < 1
          unless ignoring (problem) (infiniband_problem{problem="below_best_rate"}
            or port:infiniband_fault:info and ignoring (device, port, problem) instance:infiniband_ports_lacking:count)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} runs at
            {{ humanizePercentage $value }} of the rate of the node's similar ports
          action: Reseat or replace the cable, and check the width and speed that the switch port allows.
          switch_port: *switch_port
      - record: port:infiniband_below_best_rate:bytes_per_second
        # This record and the next have series only for the few slow links, so the alert can read them cheaply.
        expr: infiniband_rate_bytes_per_second and ignoring (problem) infiniband_problem{problem="below_best_rate"}
      - record: port:infiniband_below_best_rate:ratio
        expr: port:infiniband_below_best_rate:bytes_per_second / infiniband_best_rate_bytes_per_second
      - alert: InfinibandBelowBestRate
        # HDR100 and NDR200 HCAs offer four lanes and their top speed, but not both at once. So a link at half of 200 Gb/s
        # or more is faulty only if the same board runs faster somewhere, or if --expect-best-rate counts it as unhealthy.
        # On a node that lacks ports, InfinibandTooFewHealthyPorts names the link instead.
        expr: >
          port:infiniband_below_best_rate:ratio
          unless (
            port:infiniband_below_best_rate:ratio == 0.5 and port:infiniband_below_best_rate:bytes_per_second >= 12.5e9
            unless ignoring (board_id, link_layer) port:infiniband_active_rate:bytes_per_second
              < on (board_id, link_layer) group_left ()
                max by (board_id, link_layer) (port:infiniband_active_rate:bytes_per_second{board_id!=""})
            unless ignoring (device, port)
              infiniband_ports_healthy < count without (device, port) (infiniband_best_rate_bytes_per_second)
          )
          unless ignoring (device, port) instance:infiniband_ports_lacking:count
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} runs at
            {{ humanizePercentage $value }} of the rate that both ends allow
          action: Reseat or replace the cable. If it is meant to be a slower or a split cable, silence this alert for the port.
          switch_port: *switch_port
      - alert: InfinibandPcieLinkNarrow
        expr: group without (problem) (infiniband_problem{problem="pcie_narrow"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} runs on
            {{- range query (printf "min(infiniband_pcie_link_width{instance=%q, device=%q})" $labels.instance $labels.device) }} {{ .Value }}{{ else }} too few{{ end }} PCIe lanes
            {{- range query (printf "max(infiniband_pcie_max_link_width{instance=%q, device=%q})" $labels.instance $labels.device) }} of {{ .Value }}{{ end }}
          action: Reseat the HCA. If the slot is that narrow by design, say so with --expect-pcie-width.

  - name: hpc-textfile-collection
    rules:
      - alert: HpcTextfileCollectionFailed
        expr: hpc_textfile_collect_success == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector fails on {{ $labels.instance }}"
          action: Read journalctl -u 'hpc-textfile-*' there, or for drain journalctl -t hpc-textfile-drain. The message names the cause.
      - alert: HpcTextfileDrainHeldBack
        expr: hpc_textfile_drain_state{state="held_back"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is faulty and still takes jobs, since too many nodes are drained already"
          action: Run sinfo -R, and look for a shared cause such as a switch. Drain the node by hand if it must not take jobs.
      - alert: HpcTextfileValuesUnreadable
        expr: hpc_textfile_collect_errors > 0 and hpc_textfile_collect_success == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector on {{ $labels.instance }} cannot read {{ $value }} of its values"
          action: Read journalctl -u 'hpc-textfile-*' there. The message names the file or row.
      - alert: HpcTextfileStale
        expr: collector:hpc_textfile_stale:seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves {{ $labels.collector }} metrics that are {{ humanizeDuration $value }} old"
          action: Check the unit or the timer there, and that the textfile directory has room.
      - alert: HpcTextfileVanished
        expr: collector:hpc_textfile_vanished:seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has served no {{ $labels.collector }} metrics for {{ humanizeDuration $value }}"
          action: Check the unit or the timer there, and that node_exporter reads the directory that it writes.
      - alert: HpcTextfileNeverRan
        # Give the label rdma="true" to the targets that have HCAs, or change this selector.
        expr: >
          up{rdma="true"} == 1
          unless on (job, instance) collector:hpc_textfile_last_seen:timestamp{collector="ib"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} should have InfiniBand, but serves no ib metrics"
          action: Install hpc-textfile there and enable its unit, and check that node_exporter reads its directory.
      - alert: HpcTextfileRejected
        # A rejected file has no series. So last_seen tells us whether hpc-textfile runs on that host.
        expr: >
          (
            node_textfile_scrape_error == 1
            or on (job, instance) increase(promhttp_metric_handler_errors_total{cause="gathering"}[10m]) > 0
          ) and on (job, instance) collector:hpc_textfile_last_seen:timestamp
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "node_exporter on {{ $labels.instance }} drops a textfile or some of its series"
          action: Read node_exporter's log. If two files hold the same series, give one of them a --label.

  - name: hpc-textfile-slurm
    rules:
      - alert: SlurmNodesDown
        expr: slurm_nodes_status{status="down"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Slurm nodes are down"
          action: Run sinfo -R for their reasons, and check slurmd on them.
      - alert: SlurmNodesDrained
        expr: slurm_nodes_status{status="drain"} / ignoring (status) slurm_nodes_total > 0.05
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the Slurm nodes are drained"
          action: Run sinfo -R, fix what it names, and resume them with scontrol.
      - alert: SlurmDbdQueueGrowing
        # The first line finds a growing queue. A burst that slurmdbd works off stops growing within the 15 minutes.
        # The second finds a full queue, which cannot grow. By default it holds 10,000 messages or more.
        # Slurm then drops all step records at once. So the third finds a queue that was long and mostly rises.
        expr: >
          (slurm_scheduler_dbd_queue_size > 100) > slurm_scheduler_dbd_queue_size offset 10m
          or (slurm_scheduler_dbd_queue_size > 5000) > 0.95 * slurm_scheduler_dbd_queue_size offset 10m
          or (slurm_scheduler_dbd_queue_size > 0
              and max_over_time(slurm_scheduler_dbd_queue_size[30m]) > 5000
              and 2 * resets(slurm_scheduler_dbd_queue_size[30m]) < changes(slurm_scheduler_dbd_queue_size[30m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait for slurmdbd, as seen from {{ $labels.instance }}"
          action: Check slurmdbd and its database. At MaxDBDMsgs, slurmctld discards accounting records.
      - alert: SlurmRollupStalled
        # The hourly rollup is up to two hours behind just before its next run. A rollup that has never ended has no series.
        # Prometheus renames our label `cluster` to `exported_cluster` if the target has that label too.
        expr: >
          time() - slurm_dbd_rollup_last_run_timestamp_seconds{period!~"day|month", scope!="user"} > 3 * 3600
          or (time() - slurm_dbd_stats_since_timestamp_seconds > 3 * 3600
              unless ignoring (scope, period) slurm_dbd_rollup_last_run_timestamp_seconds{scope="internal"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            slurmdbd on {{ $labels.instance }} has ended no usage rollup
            {{- if eq $labels.scope "cluster" }} of cluster {{ or $labels.exported_cluster $labels.cluster }}{{ end }}
            for {{ humanizeDuration $value }}
          action: Read slurmdbd's log, and run sacctmgr show runawayjobs. For a cluster that was removed, run sacctmgr clear stats.
