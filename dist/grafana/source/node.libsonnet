local g = import 'grafana.libsonnet';
local s = import 'shared.libsonnet';

local node = 'instance="$instance"';
local of(metric) = '%s{%s}' % [metric, node];
local now(metric) = s.fresh(of(metric));
local port = '{{device}}/{{port}}';
local byCounter(record) = [port + ' {{counter}}', of('counter:infiniband_%s:rate5m' % record)];
local farEnd(matcher) = [port + ' {{counter}} at the switch', 'counter:infiniband_peer_events:rate5m{%s, %s}' % [node, matcher]];
local ofCables(metric, matcher='') = s.fresh('%s{%s%s}' % [metric, node, matcher], 'cables');
local rate(metric) = s.fresh('rate(%s[$__rate_interval])' % of(metric));

g.dashboard(
  'node',
  'The ports of one node over time. It needs the recording rules of hpc-textfile. Switches are known with --peer or --plan.',
  [g.variable('instance', 'Node', 'hpc_textfile_collect_success{collector="ib"}')],
  [
    g.row('Now', [
      [
        g.stat('Status', 'What hpc-textfile check would say.', now('infiniband_check_status'), words=s.statusWords),
        g.stat('Healthy ports', 'Fabric ports that are active, fast enough and not flapping.', now('infiniband_ports_healthy')),
        g.stat('Expected ports', 'The value of --expect-ports.', of('infiniband_ports_expected')),
        g.stat('Expected rate', 'The value of --expect-rate.', '8 * ' + of('infiniband_rate_expected_bytes_per_second'), 'bps'),
      ] + s.collectorStats(node),
      [
        g.table(
          'Ports',
          'Each port, with the far end that it last had.',
          s.withSwitch(now('infiniband_state_id')) + |||
            * on (job, instance, device, port) group_left (link_layer, width, speed, lid) topk by (job, instance, device, port) (1, %s)
          ||| % of('infiniband_port_info'),
          ['device', 'port', 'link_layer', 'width', 'speed', 'lid'] + s.switchColumns + ['peer_guid'],
          'state',
          words=s.stateWords,
          isWorstHigh=false,
        ),
      ],
    ]),
    g.row('Links', [
      [
        g.timeline('State', 'A gap is a time of which nothing is known.', [[port, now('infiniband_state_id')]], s.stateWords),
        g.timeline('Problems', 'What hpc-textfile found wrong, with unused ports too.', [[port + ' {{problem}}', now('infiniband_problem')]], s.faultWords),
        g.timeline('Jobs', 'The Slurm jobs on this node. It needs the jobs collector.', [['{{jobid}}', s.fresh(of('slurm_node_job_info'), 'jobs')]], g.words([[1, 'Running', 'blue']])),
      ],
      [
        g.graph('Link errors', 'Errors a second at both ends. They point at the cable. A counter shows only while it rises.', [
          byCounter('link_errors'),
          [port + ' {{counter}} at the switch', of('counter:infiniband_peer_link_errors:rate5m')],
        ]),
        g.graph('Link downs', 'Times that the link was lost in the 15 minutes before. A port shows only if it was.', [[port, now('port:infiniband_link_downs:increase15m')]]),
        g.graph('Link rate', 'The best rate is the highest that both ends allow. It needs --peer.', [
          [port, '8 * %s and infiniband_state_id == 4' % now('infiniband_rate_bytes_per_second')],
          [port + ' best', '8 * ' + now('infiniband_best_rate_bytes_per_second')],
        ], 'bps'),
      ],
    ]),
    g.row('Cables', [[
      g.graph('Bit error ratio', 'The average since the counters were cleared. A ratio of 0 is not drawn. It needs the cables collector.', [
        [port + ' {{stage}}', ofCables('infiniband_phy_bit_error_ratio') + ' > 0'],
      ], 'sci') + g.logarithmic,
      g.graph('Received light', 'The power of each lane. -40 is darkness. It needs the cables collector.', [
        [port + ' lane {{lane}}', ofCables('infiniband_cable_power_dbm', ', direction="rx"')],
      ], 'dBm') + g.withoutFloor,
      g.graph('Module temperature', 'It needs the cables collector.', [[port, ofCables('infiniband_cable_temperature_celsius')]], 'celsius') + g.withoutFloor,
    ]]),
    g.row('Traffic', [
      [
        g.graph('Throughput', 'The mean of 5 minutes.', [
          [port + ' received', '8 * ' + now('port:infiniband_receive_bytes:rate5m')],
          [port + ' sent', '8 * ' + now('port:infiniband_transmit_bytes:rate5m')],
        ], 'bps'),
        g.graph('Utilisation', "Throughput as a share of the link's rate.", [
          [port + ' received', now('port:infiniband_receive_utilisation:ratio')],
          [port + ' sent', now('port:infiniband_transmit_utilisation:ratio')],
        ], 'percentunit'),
        g.graph('Waiting to send', 'Ticks a second in which data waited. Waiting at the switch means that this node receives too slowly.', [
          [port, s.fresh(s.waitRate(node))],
          farEnd('counter="port_xmit_wait"'),
        ]),
      ],
      [
        g.graph('Drops', 'Intact packets that were dropped, per second. They point at load or configuration.', [byCounter('drops'), farEnd('counter="port_xmit_discards"')]),
        g.graph('Transport errors', "Timeouts, retries and sequence errors a second. They may be another node's fault.", [byCounter('transport_errors')]),
        g.graph('RoCE congestion notices', 'Notices a second. A receiver sends them for marked packets, and a sender slows down on them.', [
          [port + ' sent', rate('infiniband_np_cnp_packets_sent_total')],
          [port + ' handled', rate('infiniband_rp_cnp_packets_handled_total')],
        ]),
      ],
    ]),
    g.row('Adapters', [
      [
        g.graph('PCIe lanes', "The lanes in use, and the device's maximum.", [
          ['{{device}}', now('infiniband_pcie_link_width')],
          ['{{device}} maximum', now('infiniband_pcie_max_link_width')],
        ]),
        g.graph('PCIe speed', "The speed in use, and the device's maximum.", [
          ['{{device}}', now('infiniband_pcie_link_speed_transfers_per_second') + ' / 1e9'],
          ['{{device}} maximum', now('infiniband_pcie_max_link_speed_transfers_per_second') + ' / 1e9'],
        ], 'suffix: GT/s'),
      ],
      [
        g.table('Firmware', 'The model and firmware of each HCA.', of('infiniband_info'), ['device', 'hca_type', 'board_id', 'firmware_version']),
        g.table('Names', 'How the fabric and the network stack know each port.', of('infiniband_port_identity_info'), ['device', 'port', 'guid', 'node_description', 'netdev']),
        g.table(
          'Jobs in this time range',
          'Each leads to the dashboard of that job.',
          '1000 * min_over_time(%s[$__range])' % of('slurm_node_job_start_timestamp_seconds'),
          ['jobid'],
          'started',
          'dateTimeAsIso',
        ),
      ],
    ]),
  ],
)
