# The forwarder's quick way to a server on this machine. Perl starts in a quarter of Python's time.
#
#     perl -T -C0 forward.pl ENGINE [HOME] || python -I -S run_forward.py ENGINE HOME
#
# It fails only before it has read the event, which leaves that event to forward.py: for TLS,
# another machine, or anything else unusual. From then on it behaves as forward.py does, and one
# set of tests holds both to that.
#
# -T and -C0 keep the user's PERL5OPT, PERL5LIB and PERL_UNICODE out. It loads no module but
# `strict`: with `Socket`, it would start no faster than Python.

use strict;

my ($AF_INET, $SOCK_STREAM, $IPPROTO_TCP, $TCP_NODELAY) = (2, 1, 6, 1);
my $DEADLINE_SECONDS = 1;
my ($FIRST_EXTRA_SECOND_AT, $BYTES_PER_EXTRA_SECOND) = (1_000_000, 4_000_000);
# The server refuses a longer body.
my $MOST_BYTES = 32 * 1024 * 1024;
my %HEADER_VARIABLES = (
    "X-Condensate-Session"        => "CONDENSATE_SESSION",
    "X-Condensate-Never-Continue" => "CONDENSATE_NEVER_CONTINUE",
);
my @RECORD_TAIL_BYTES = (128_000, 8_000_000);
my ($RECORD_RETRIES, $RECORD_RETRY_SECONDS) = (20, 0.01);
my $JSON_STRING = qr/"[^"\\]*+(?:\\.[^"\\]*+)*+"/;

sub trimmed { return ($_[0] // "") =~ s/\A\s+|\s+\z//gr }

sub variable { return trimmed($ENV{ $_[0] }) }

# Where platformdirs puts the server's files. The plugin cannot name them.
sub usual_home {
    my $usual = $^O eq "darwin" ? "Library/Application Support" : ".local/share";
    return (variable("XDG_DATA_HOME") || variable("HOME") . "/$usual") . "/condensate";
}

sub setting {
    my ($name, $home) = @_;
    my $value = variable("CONDENSATE_\U$name");
    return $value if length $value;
    open(my $file, "<", "$home/$name") or return "";
    return trimmed(join "", <$file>);
}

sub connect_to_loopback {
    my ($port) = @_;
    my $family = $^O eq "darwin" ? pack("CC", 16, $AF_INET) : pack("S", $AF_INET);
    socket(my $server, $AF_INET, $SOCK_STREAM, $IPPROTO_TCP) or return;
    connect($server, $family . pack("nC4x8", $port, 127, 0, 0, 1)) or return;
    setsockopt($server, $IPPROTO_TCP, $TCP_NODELAY, 1);
    return $server;
}

# To its end even if it is too long, or the engine's write would meet a closed pipe.
sub read_event {
    my ($event, $size, $extra_second_at) = ("", 0, $FIRST_EXTRA_SECOND_AT);
    while (sysread(STDIN, my $piece, 65536)) {
        $size += length $piece;
        $event .= $piece if $size <= $MOST_BYTES;
        next if $size < $extra_second_at;
        alarm(alarm(0) + 1);
        $extra_second_at += $BYTES_PER_EXTRA_SECOND;
    }
    return $size <= $MOST_BYTES ? $event : "";
}

# The source of the first JSON string under this key. Text inside a string cannot match.
sub first_string {
    my ($source, $key) = @_;
    return $source =~ /"$key":\s*($JSON_STRING)/ ? $1 : "";
}

# The last whole line near the file's end that has the mark, or nothing.
sub last_line {
    my ($file, $mark) = @_;
    my $size = -s $file || 0;
    for my $length (@RECORD_TAIL_BYTES) {
        sysseek($file, $size > $length ? $size - $length : 0, 0);
        sysread($file, my $tail, $length) or last;
        my $end = rindex($tail, "\n");
        my $at = rindex($tail, $mark, $end);
        next if $end < 0 || $at < 0;
        my $start = rindex($tail, "\n", $at) + 1;
        next if !$start && $size > $length;
        return substr($tail, $start, index($tail, "\n", $at) - $start);
    }
    return "";
}

sub recorded_command {
    my ($record, $call) = @_;
    my $mark = qq("type":"CommandExecution","id":$call);
    my $line = last_line($record, $mark);
    # Codex writes its record from another task, which may be behind.
    for (1 .. $RECORD_RETRIES) {
        last if $line;
        select(undef, undef, undef, $RECORD_RETRY_SECONDS);
        $line = last_line($record, $mark);
    }
    return if $line !~ /\}\z/;
    my @facts = map { $line =~ /("$_":(?:-?\d+|$JSON_STRING))/ } qw(exit_code status cwd);
    if ($line =~ /"duration":\{"secs":(\d+),"nanos":(\d+)\}/) {
        push @facts, '"duration_ms":' . ($1 * 1000 + int($2 / 1_000_000));
    }
    return @facts;
}

sub recorded_mode {
    my ($record) = @_;
    my $key = "collaboration_mode_kind";
    return if first_string(last_line($record, qq("$key":)), $key) ne '"plan"';
    return '"plan_mode":true';
}

# Add what Codex's hooks leave out. Only this machine has the record that holds it.
sub with_codex_record {
    my ($event) = @_;
    my $path = first_string($event, "transcript_path") =~ s/\A"|"\z//gr =~ s/\\(.)/$1/gr;
    open(my $record, "<", $path) or return $event;
    my $name = first_string($event, "hook_event_name");
    my @facts;
    if ($name eq '"PostToolUse"' && first_string($event, "tool_name") eq '"Bash"') {
        my $call = first_string($event, "tool_use_id");
        @facts = recorded_command($record, $call) if $call;
    }
    elsif ($name eq '"UserPromptSubmit"' || $name eq '"Stop"') {
        @facts = recorded_mode($record);
    }
    return $event if !@facts;
    my $added = ',"condensate_record":{' . join(",", @facts) . "}";
    return substr($event, 0, rindex($event, "}")) . "$added}";
}

sub write_all {
    my ($handle, $bytes) = @_;
    my $done = 0;
    $done += syswrite($handle, $bytes, length $bytes, $done) // die while $done < length $bytes;
}

sub unchunk {
    my ($data) = @_;
    my $body = "";
    while ($data =~ s/\A([0-9a-f]+)[^\r]*\r\n//i) {
        my $size = hex $1;
        return $body if !$size;
        $body .= substr($data, 0, $size + 2, "") =~ s/\r\n\z//r;
    }
    return;
}

# The body of a whole 200 response, or nothing.
sub receive {
    my ($server) = @_;
    my ($response, $more) = ("", 1);
    while ($more) {
        $more = sysread($server, $response, 65536, length $response) // die;
        my ($head, $body) = $response =~ /\A(.*?\r\n)\r\n(.*)/s or next;
        last if $head !~ /\A\S+ 200\s/;
        if ($head =~ /^transfer-encoding:.*chunked/im) {
            return $body if defined($body = unchunk($body));
        }
        elsif ($head =~ /^content-length:\s*(\d+)/im ? length $body >= $1 : !$more) {
            return $body;
        }
    }
    return "";
}

sub post {
    my ($server, $path, $headers, $body) = @_;
    my @fields = ("Connection: close", "Content-Type: application/json");
    push @fields, "Content-Length: " . length $body;
    for my $name (keys %$headers) {
        my $value = $headers->{$name} =~ tr/\r\n//dr;
        push @fields, "$name: $value" if length $value;
    }
    write_all($server, join("\r\n", "POST $path HTTP/1.1", @fields, "", $body));
    return receive($server);
}

sub main {
    my ($engine, $home) = @_;
    # A second try would double the agent's wait, so running out of time is no failure.
    $SIG{ALRM} = sub { exit 0 };
    $SIG{PIPE} = "IGNORE";
    alarm $DEADLINE_SECONDS;
    if (variable("CONDENSATE_OFF") =~ /\A(?:1|true|yes|on)\z/i) {
        read_event();
        return 0;
    }

    $home = variable("CONDENSATE_HOME") || $home || usual_home();
    return 1 if $home =~ /\A~/ || $^O !~ /\A(?:linux|darwin)\z/;
    my ($authority, $port, $prefix) =
        setting("url", $home) =~ m{\Ahttp://((?:127\.0\.0\.1|localhost):(\d+))(/\S*?)??/*\z}
        or return 1;
    my $token = setting("token", $home);
    return 1 if !length $token || $port > 65535;
    my $server = connect_to_loopback($port) or return 1;

    my %headers = map { $_ => variable($HEADER_VARIABLES{$_}) } keys %HEADER_VARIABLES;
    @headers{qw(Host Authorization)} = ($authority, "Bearer $token");
    eval {
        my $event = read_event() or return;
        $event = with_codex_record($event) if $engine eq "codex";
        my $answer = trimmed(post($server, ($prefix // "") . "/hooks/$engine", \%headers, $event));
        # An engine hands plain text to the model, so a proxy's HTML page must not get through.
        return if $answer !~ /\A\{.*\}\z/s;
        alarm 0;    # Half an answer is worse than none.
        write_all(\*STDOUT, $answer);
    };
    return 0;
}

exit main(@ARGV);
