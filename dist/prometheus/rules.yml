# Recording and alerting rules for hpc-textfile, for Prometheus 2.42 or later. docs/alerts.md describes them, and has
# the command that adapts them to another --prefix.
#
# - Each node judges its own ports, and writes its findings and recent errors. The rules add what a node cannot know.
# - Within a group, the order matters.
# - A rule that remembers something reads its own last result, so no rule reads more than an hour of samples.
# - Joins use `ignoring` where they can, so that your own labels pass through.
# - Most of the cost is in reading a series for every port. tests/bench/rules measures it.
groups:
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

  - name: hpc-textfile-records
    rules:
      - record: counter:infiniband_errors:increase
        # A stale file would repeat its last errors for ever.
        expr: infiniband_recent_errors unless on (job, instance) collector:hpc_textfile_stale:seconds{collector="ib"}
      - record: counter:infiniband_link_errors:rate5m
        expr: sum without (end, class, window) (counter:infiniband_errors:increase{end="near", class="link", window="5m"}) / 300
      - record: counter:infiniband_transport_errors:rate5m
        expr: sum without (end, class, window) (counter:infiniband_errors:increase{end="near", class="transport", window="5m"}) / 300
      - record: counter:infiniband_drops:rate5m
        expr: sum without (end, class, window) (counter:infiniband_errors:increase{end="near", class="drop", window="5m"}) / 300
      - record: counter:infiniband_peer_link_errors:rate5m
        expr: sum without (end, class, window) (counter:infiniband_errors:increase{end="far", class="link", window="5m"}) / 300
      - record: port:infiniband_link_errors:increase15m
        expr: sum without (end, class, window, counter) (counter:infiniband_errors:increase{end="near", class="link", window="15m"})
      - record: port:infiniband_link_downs:increase15m
        expr: sum without (end, class, window, counter) (counter:infiniband_errors:increase{end="near", class="link_down", window="15m"})
      - record: port:infiniband_link_downs:increase30m
        expr: >
          sum without (half) (port:infiniband_link_downs:increase15m
            or label_replace(port:infiniband_link_downs:increase15m offset 15m, "half", "earlier", "", ""))
      - record: counter:infiniband_peer_events:rate5m
        # After a link down the cable may lead to another switch port, whose count of waiting is another one.
        expr: >
          sum without (end, class, window) (counter:infiniband_errors:increase{end="far", window="5m"}) / 300
          or label_replace(rate(infiniband_peer_port_transmit_wait_total[5m]) > 0, "counter", "port_xmit_wait", "", "")
            unless ignoring (end, class, window, counter) counter:infiniband_errors:increase{end="near", class="link_down", window="5m"}

  - name: hpc-textfile-traffic-records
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
      - record: port:infiniband_far_end:info
        # Where each cable leads, with the switch's short name. If no peer has been seen, this is what --plan says.
        expr: >
          sgn(label_replace(
            topk without (peer_guid, peer_name, peer_port, peer_type) (1, port:infiniband_last_peer:timestamp),
            "peer_name", "$1", "peer_name", "MF0;([^:]+):[^/]*/U1"))
          or ignoring (peer_guid, peer_name, peer_port, peer_type)
            max without (switch, switch_port, cable) (label_replace(label_replace(
              infiniband_plan_info{switch!=""} or infiniband_plan_info{switch_port!=""},
              "peer_name", "$1", "switch", "(.*)"), "peer_port", "$1", "switch_port", "(.*)"))

  - name: hpc-textfile-infiniband
    rules:
      # A card that is off the bus from the start of a boot leaves no trace on its node. So without --expect-ports,
      # a node must have its best count of healthy ports of the last week.
      - record: instance:infiniband_fabric_ports:count
        # While a node lacks its fabric it may count its front end instead, and that is no count to keep.
        expr: >
          infiniband_ports_healthy unless ignoring (device, port, problem, severity)
            infiniband_finding{problem=~"down|disabled|no_subnet_manager|missing"}
          or 0 * infiniband_ports_healthy
      - record: instance:infiniband_ports_reached:count
        # Yesterday's count restores the best one after an outage of Prometheus, and adds a day to the next rule's six.
        expr: instance:infiniband_fabric_ports:count offset 1d > instance:infiniband_fabric_ports:count or instance:infiniband_fabric_ports:count
      - record: instance:infiniband_most_ports:timestamp
        expr: >
          time() + 0 * (instance:infiniband_ports_reached:count
            unless instance:infiniband_ports_reached:count < last_over_time(instance:infiniband_most_ports:count[30m]))
          or last_over_time(instance:infiniband_most_ports:timestamp[30m]) > time() - 6 * 86400
      - record: instance:infiniband_most_ports:count
        expr: >
          last_over_time(instance:infiniband_most_ports:count[30m]) and instance:infiniband_most_ports:timestamp < time()
          or instance:infiniband_ports_reached:count
      - record: port:infiniband_fault:info
        expr: group without (severity) (infiniband_finding{device!="", problem=~"down|disabled|no_subnet_manager|slow|missing"})
      - record: instance:infiniband_ports_lacking:count
        # A flapping port is not healthy either, but has its own alert.
        expr: >
          (infiniband_ports_expected or instance:infiniband_most_ports:count) - infiniband_ports_healthy
            > (count without (device, port, problem, severity) (infiniband_finding{severity="critical", problem="flapping"})
              or 0 * infiniband_ports_healthy)
          or count without (device, port, problem, severity) (infiniband_finding{severity="critical"}
            unless ignoring (problem) infiniband_finding{severity="critical", problem="flapping"})
      - record: fleet:infiniband_nodes_without_subnet_manager:count
        # Every port passes through INIT when it comes up. So a port counts only if it was also faulty three minutes ago.
        expr: >
          count(count without (device, port) (
            port:infiniband_fault:info{problem="no_subnet_manager"} and port:infiniband_fault:info offset 3m
          ))
      - record: end:infiniband_link_errors:increase15m
        expr: >
          sum without (class, window, counter) (infiniband_recent_errors{class="link", window="15m"})
          and ignoring (end, problem, severity) infiniband_finding{problem="link_errors"}
      - record: end:infiniband_too_many_errors:increase15m
        # A finding does not name the end of the cable. It is the worse one, and the other if that passes the usual limit.
        expr: topk without (end) (1, end:infiniband_link_errors:increase15m) or end:infiniband_link_errors:increase15m > 10
      - record: port:infiniband_below_best_rate:bytes_per_second
        # This record and the next have series only for the few slow links, so the alerts can read them cheaply.
        expr: infiniband_rate_bytes_per_second and ignoring (problem) infiniband_problem{problem="below_best_rate"}
      - record: port:infiniband_below_best_rate:ratio
        expr: port:infiniband_below_best_rate:bytes_per_second / infiniband_best_rate_bytes_per_second
      - record: board:infiniband_top_rate:bytes_per_second
        # Only an InfiniBand link that is up has a best rate.
        expr: >
          max by (board_id) ((infiniband_rate_bytes_per_second and infiniband_best_rate_bytes_per_second)
            * on (job, instance, device) group_left (board_id) topk by (job, instance, device) (1, infiniband_info{board_id!=""}))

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
        # A missed scrape or a failed collection must not resolve an alert.
        <<: &critical {labels: {severity: critical}, keep_firing_for: 5m}
        annotations:
          summary: >-
            {{ $node := "" }}{{ range $name, $text := $labels }}
            {{- if ne $name "__name__" }}{{ $node = printf "%s%s=%q," $node $name $text }}{{ end }}{{ end }}
            {{- $labels.instance }} lacks {{ $value }} healthy InfiniBand port{{ if gt $value 1.0 }}s{{ end }}
            {{- $faults := query (printf "port:infiniband_fault:info{%s} or ignoring (problem, severity) infiniband_finding{%[1]s device!='', severity!='warning'}" $node) }}
            {{- range sortByLabel "device" $faults }}; {{ .Labels.device }}{{ with .Labels.port }} port {{ . }}{{ end }}
            {{- $port := printf "%s device=%q, port=%q" $node .Labels.device .Labels.port }}
            {{- range query (printf "topk(1, port:infiniband_far_end:info{%s})" $port) }}
            to {{ with .Labels.peer_name }}{{ . }} {{ end }}port {{ or .Labels.peer_port "unknown" }}{{ with .Labels.peer_guid }} ({{ . }}){{ end }}
            {{- end }}{{ range query (printf "topk(1, infiniband_plan_info{%s, cable!=''})" $port) }}, cable {{ .Labels.cable }}{{ end -}}
            : {{ reReplaceAll "_" " " .Labels.problem }}
            {{- if match "slow|rate" .Labels.problem }}
            {{- range query (printf "infiniband_rate_bytes_per_second{%s} / 125e6" $port) }} at {{ .Value }} Gb/s{{ end }}
            {{- end }}{{ else }}; the cause is unknown, and may be a missing adapter{{ end }}
          action: Drain the node, and run hpc-textfile check --settings /etc/default/hpc-textfile there. Check the cable and the switch port. If an HCA is missing, read lspci and dmesg.
      - alert: InfinibandSubnetManagerMissing
        expr: fleet:infiniband_nodes_without_subnet_manager:count >= 3
        for: 2m
        <<: *critical
        annotations:
          summary: "{{ $value }} nodes have links that no subnet manager brings up"
          action: Run sminfo, and start or fix the subnet manager. Do not drain the nodes.
      - alert: InfinibandLinkFlapping
        # It has the finding's severity. As old link downs leave the window, a critical finding ends as a warning.
        expr: >
          group without (problem) (infiniband_finding{problem="flapping", severity="critical"} or infiniband_finding{problem="flapping"}
            unless ignoring (severity) present_over_time(infiniband_finding{problem="flapping", severity="critical"}[15m]))
        keep_firing_for: 5m
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} keeps losing its link"
          action: Unless a repair or a switch's upgrade explains it, drain the node, and reseat or replace the cable.
          # We look these up here. With a join, a missing or changed peer would drop or restart the alert.
          <<: &link
            switch_port: &switch_port >-
              {{ $port := "" }}{{ range $name, $text := $labels }}
              {{- if not (match "^(__name__|counter|problem|severity)$" $name) }}{{ $port = printf "%s%s=%q," $port $name $text }}{{ end }}{{ end }}
              {{- range query (printf "topk(1, port:infiniband_far_end:info{%s})" $port) }}
              {{- with .Labels.peer_name }}{{ . }} {{ end }}port {{ or .Labels.peer_port "unknown" }}{{ with .Labels.peer_guid }} ({{ . }}){{ end }}
              {{- else }}unknown{{ end }}
            cable: >-
              {{ range query (printf "topk(1, infiniband_plan_info{instance=%q, device=%q, port=%q, cable!=''})" $labels.instance $labels.device $labels.port) }}
              {{- .Labels.cable }}{{ else }}unknown{{ end }}
      - alert: InfinibandPortDown
        # On a node that lacks ports, InfinibandTooFewHealthyPorts names this one too.
        expr: >
          group without (problem, severity) (
            infiniband_finding{severity="warning", problem=~"down|disabled|missing"}
            or infiniband_finding{severity="warning", problem="no_subnet_manager"} unless on () fleet:infiniband_nodes_without_subnet_manager:count >= 3
          ) unless ignoring (device, port) instance:infiniband_ports_lacking:count
        for: 15m
        <<: &warning {labels: {severity: warning}, keep_firing_for: 5m}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}{{ with $labels.port }} port {{ . }}{{ end }} seems to be in use, but has no working link"
          action: Run hpc-textfile check --settings /etc/default/hpc-textfile there. If the port is not needed, that names the flag which says so.
          <<: *link
      - alert: InfinibandBondDegraded
        expr: group without (problem, severity) (infiniband_finding{severity="warning", problem="bond_degraded"})
        for: 15m
        <<: *warning
        annotations:
          summary: "The bond of {{ $labels.instance }} {{ $labels.device }} has a dead member"
          action: Run hpc-textfile check there, which names the member. Check its cable and its switch port.
      - alert: InfinibandErrorsRising
        # There is no `for`, because one burst leaves the window after 15 minutes.
        expr: sum without (end) (end:infiniband_too_many_errors:increase15m{end="near"})
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} counted {{ printf "%.0f" $value }} link errors in 15 minutes
            {{- range query (printf "topk(1, infiniband_recent_errors{instance=%q, device=%q, port=%q, end='near', class='link'})" $labels.instance $labels.device $labels.port) -}}
            , mostly {{ .Labels.counter }}{{ end }}
          action: Clean or replace the cable, and compare with the counters of the switch port.
          <<: *link
      - alert: InfinibandFarEndErrorsRising
        expr: sum without (end) (end:infiniband_too_many_errors:increase15m{end="far"})
        <<: *warning
        annotations:
          summary: 'The far end of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} counted {{ printf "%.0f" $value }} link errors in 15 minutes'
          action: Clean or replace the cable. The errors are in what the node sends.
          <<: *link
      - alert: InfinibandPacketsDropped
        # A port without a link discards every packet, as it does while its node boots.
        expr: >
          sum without (end, class, window) (counter:infiniband_errors:increase{end="near", class="drop", window="15m"}) > 100
          unless ignoring (counter, problem) infiniband_problem{problem=~"down|disabled|no_subnet_manager"}
          unless on (job, instance) node_time_seconds - node_boot_time_seconds < 20 * 60
        <<: *warning
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} dropped {{ printf "%.0f" $value }} packets in 15 minutes, as {{ $labels.counter }}'
          action: Look at the load and at the job's receive buffers. Drops do not point at the cable.
          <<: *link
      - alert: InfinibandSlowerThanSiblings
        expr: >
          group without (problem, severity) (infiniband_finding{severity="warning", problem="slow"})
          unless port:infiniband_below_best_rate:bytes_per_second
        for: 15m
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} is slower than the node's similar ports
            {{- range query (printf "min(infiniband_rate_bytes_per_second{instance=%q, device=%q, port=%q}) / 125e6" $labels.instance $labels.device $labels.port) -}}
            , at {{ .Value }} Gb/s{{ end }}
          action: Reseat or replace the cable, and check the width and speed that the switch port allows.
          <<: *link
      - alert: InfinibandBelowBestRate
        # HDR100 and NDR200 HCAs offer four lanes and their top speed, but not both at once. So a link at half of 200 Gb/s
        # or more is faulty only if its node finds it slow, or the same board runs faster somewhere.
        expr: >
          port:infiniband_below_best_rate:ratio
          unless ignoring (problem, severity) infiniband_finding{severity="critical", problem=~"slow|below_best_rate"}
          unless (
            port:infiniband_below_best_rate:ratio == 0.5 and port:infiniband_below_best_rate:bytes_per_second >= 12.5e9
            unless ignoring (problem, severity) infiniband_finding{problem="slow"}
            unless port:infiniband_below_best_rate:bytes_per_second < on (job, instance, device) group_left ()
              max by (job, instance, device) (infiniband_info * on (board_id) group_left () board:infiniband_top_rate:bytes_per_second)
          )
        for: 15m
        <<: *warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} runs at {{ humanizePercentage $value }} of the rate that both ends allow"
          action: Reseat or replace the cable. If it is meant to be a slower or a split cable, silence this alert for the port.
          <<: *link
      - alert: InfinibandMiscabled
        expr: infiniband_finding{problem="miscabled"}
        for: 15m
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} does not lead to its planned switch port
            {{- range query (printf "topk(1, infiniband_plan_info{instance=%q, device=%q, port=%q})" $labels.instance $labels.device $labels.port) -}}
            , {{ .Labels.switch }}{{ with .Labels.switch_port }} port {{ . }}{{ end }}{{ end }}
          action: Move the cable to the planned port, or correct the plan.
          <<: *link
      - alert: InfinibandHighBitErrorRate
        # The node has judged the last 125 minutes, so there is no `for`.
        expr: infiniband_cable_problem{problem="high_ber"}
        # A reading lasts 5 minutes, and one that fails or finds the link down must not resolve the alert.
        <<: &cable_warning {labels: {severity: warning}, keep_firing_for: 10m}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} receives more bit errors than its limit allows"
          action: Run hpc-textfile cables --format table there, with your CABLES_OPTIONS. Clean both ends of the cable, or replace it.
          <<: *link
          serial_number: &serial_number >-
            {{ range query (printf "topk(1, infiniband_cable_info{instance=%q, device=%q, port=%q, serial_number!=''})" $labels.instance $labels.device $labels.port) }}
            {{- .Labels.serial_number }}{{ else }}unknown{{ end }}
      - alert: InfinibandOpticsOutOfRange
        expr: infiniband_cable_problem{problem="optics"}
        <<: *cable_warning
        annotations:
          summary: "The temperature or the light of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} is outside its module's limits"
          action: Run hpc-textfile cables --format table there. If it is hot, check the airflow. If it is dim, clean both ends or replace the cable.
          <<: *link
          serial_number: *serial_number
      - alert: InfinibandWrongFirmware
        expr: infiniband_finding{problem="wrong_firmware"}
        for: 15m
        <<: *warning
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
        <<: *warning
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} is full, and has stopped counting"
          action: Note its value, then clear it with perfquery -R -C {{ $labels.device }} -P {{ $labels.port }} on the node.
          <<: *link
      - alert: InfinibandFarEndCounterSaturated
        # We judge only link errors at the far end. A switch port's other counters fill up in normal use.
        expr: infiniband_peer_saturated{counter=~"symbol_error|link_error_recovery|port_rcv_errors|local_link_integrity_errors|excessive_buffer_overrun_errors"}
        for: 15m
        <<: *warning
        annotations:
          summary: "{{ $labels.counter }} at the far end of {{ $labels.instance }} {{ $labels.device }} port {{ $labels.port }} is full, and has stopped counting"
          action: Note its value, then clear that switch port's counters. Until then, new errors there go unseen.
          <<: *link
      - alert: InfinibandAdapterUnreadable
        expr: infiniband_problem{problem=~"unreadable|no_answer"}
        for: 10m
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}{{ with $labels.port }} port {{ . }}{{ end }}
            {{ if eq $labels.problem "no_answer" }}gives no answer in time{{ else }}cannot be read{{ end }}
          action: Read dmesg there, since the driver or the firmware may hang. Until it answers, its health is unknown.
      - alert: InfinibandHealthUnknown
        # The alert above reports an adapter, and those of the collection report what the journal explains.
        expr: >
          group without (device, port, problem, severity) (
            infiniband_finding{severity="unknown"} unless infiniband_finding{device!="", problem=~"unreadable|no_answer"})
          unless on (job, instance) (hpc_textfile_collect_errors{collector="ib"} > 0 or hpc_textfile_collect_success{collector="ib"} == 0)
        for: 15m
        <<: *warning
        annotations:
          summary: "{{ $labels.instance }} cannot tell whether its InfiniBand ports are healthy"
          action: Run hpc-textfile check --settings /etc/default/hpc-textfile there. Its line says what could not be checked.
      - alert: InfinibandAdapterErrorsRising
        # An EFA port stays ACTIVE when its firmware has stopped, so this counter is the only sign.
        expr: >
          sum without (end, class, window) (infiniband_recent_errors{class="adapter", window="15m"})
          and ignoring (counter, problem, severity) infiniband_finding{problem="adapter_errors"}
        <<: *warning
        annotations:
          summary: "The firmware of {{ $labels.instance }} {{ $labels.device }} has left commands unanswered"
          action: Drain the node and read dmesg there. The adapter may need a reset, which a reboot gives.
      - alert: InfinibandPcieLinkNarrow
        expr: group without (problem, severity) (infiniband_finding{problem="pcie_narrow"})
        for: 15m
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} runs on
            {{- range query (printf "min(infiniband_pcie_link_width{instance=%q, device=%q})" $labels.instance $labels.device) }} {{ .Value }}{{ else }} too few{{ end }} PCIe lanes
            {{- range query (printf "max(infiniband_pcie_max_link_width{instance=%q, device=%q})" $labels.instance $labels.device) }} of {{ .Value }}{{ end }}
          action: Reseat the HCA. If the slot is that narrow by design, say so with --expect-pcie-width.
      - alert: InfinibandPcieLinkSlow
        expr: group without (problem, severity) (infiniband_finding{problem="pcie_slow"})
        for: 15m
        <<: *warning
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }} runs PCIe at
            {{- range query (printf "min(infiniband_pcie_link_speed_transfers_per_second{instance=%q, device=%q}) / 1e9" $labels.instance $labels.device) }} {{ .Value }}{{ else }} too few{{ end }} GT/s
            {{- range query (printf "max(infiniband_pcie_max_link_speed_transfers_per_second{instance=%q, device=%q}) / 1e9" $labels.instance $labels.device) }} of {{ .Value }}{{ end }}
          action: Reseat the HCA, and check the BIOS. If the slot is that slow by design, say so with --expect-pcie-speed.

  - name: hpc-textfile-collection
    rules:
      - alert: HpcTextfileCollectionFailed
        expr: hpc_textfile_collect_success == 0
        for: 10m
        <<: *warning
        annotations:
          summary: "The {{ $labels.collector }} collector fails on {{ $labels.instance }}"
          action: Read journalctl -u 'hpc-textfile-*' there, or for drain journalctl -t hpc-textfile-drain. The message names the cause.
      - alert: HpcTextfileDrainHeldBack
        expr: hpc_textfile_drain_state{state="held_back"} == 1
        <<: *critical
        annotations:
          summary: "{{ $labels.instance }} is faulty and still takes jobs, since too many nodes are drained already"
          action: Run sinfo -R, and look for a shared cause such as a switch. Drain the node by hand if it must not take jobs.
      - alert: HpcTextfileValuesUnreadable
        expr: hpc_textfile_collect_errors > 0 and hpc_textfile_collect_success == 1
        for: 30m
        <<: *warning
        annotations:
          summary: "The {{ $labels.collector }} collector on {{ $labels.instance }} cannot read {{ $value }} of its values"
          action: Read journalctl -u 'hpc-textfile-*' there. The message names the file or row.
      - alert: HpcTextfileStale
        expr: collector:hpc_textfile_stale:seconds
        for: 2m
        <<: *warning
        annotations:
          summary: "{{ $labels.instance }} serves {{ $labels.collector }} metrics that are {{ humanizeDuration $value }} old"
          action: Check the unit or the timer there, and that the textfile directory has room.
      - alert: HpcTextfileVanished
        expr: collector:hpc_textfile_vanished:seconds
        for: 10m
        <<: *warning
        annotations:
          summary: "{{ $labels.instance }} has served no {{ $labels.collector }} metrics for {{ humanizeDuration $value }}"
          action: Check the unit or the timer there, and that node_exporter reads the directory that it writes.
      - alert: HpcTextfileNeverRan
        # Give the label rdma="true" to the targets that have HCAs, or change this selector.
        expr: >
          up{rdma="true"} == 1
          unless on (job, instance) collector:hpc_textfile_last_seen:timestamp{collector="ib"}
        for: 30m
        <<: *warning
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
        <<: *warning
        annotations:
          summary: "node_exporter on {{ $labels.instance }} drops a textfile or some of its series"
          action: Read node_exporter's log. If two files hold the same series, give one of them a --label.

  - name: hpc-textfile-slurm
    rules:
      - alert: SlurmNodesDown
        expr: slurm_nodes_status{status="down"} > 0
        for: 15m
        <<: *warning
        annotations:
          summary: "{{ $value }} Slurm nodes are down"
          action: Run sinfo -R for their reasons, and check slurmd on them.
      - alert: SlurmNodesDrained
        expr: slurm_nodes_status{status="drain"} / ignoring (status) slurm_nodes_total > 0.05
        for: 1h
        <<: *warning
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
        <<: *warning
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
        <<: *warning
        annotations:
          summary: >-
            slurmdbd on {{ $labels.instance }} has ended no usage rollup
            {{- if eq $labels.scope "cluster" }} of cluster {{ or $labels.exported_cluster $labels.cluster }}{{ end }}
            for {{ humanizeDuration $value }}
          action: Read slurmdbd's log, and run sacctmgr show runawayjobs. For a cluster that was removed, run sacctmgr clear stats.
