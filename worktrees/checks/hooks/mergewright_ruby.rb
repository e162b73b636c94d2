# Each Ruby of a check loads this, which joins RSpec, minitest or test-unit once it is defined.
# It requires no library, since that would fix a gem's version before Bundler chooses one.
module Mergewright
  ROOT = ENV["MERGEWRIGHT_ROOT"]
  REPORTS = ENV["MERGEWRIGHT_REPORTS"]

  # Writes the events that worktrees/checks/events.py reads.
  class Stream
    def initialize(runner)
      ENV["MERGEWRIGHT_TESTING"] = "1"
      @file = File.open("#{REPORTS}/#{runner}.#{Random.urandom(8).unpack1('H*')}.jsonl", "ab")
      @file.sync = true
      @folder = Dir.pwd
      @counts = Hash.new(0)
      @failed = false
    end

    def write(event)
      @file.write("#{json(event)}\n")
    end

    # No titles means the file as a whole. Tests that share their titles are numbered.
    def record(path, titles, status, message = "")
      file = File.expand_path(path, @folder).delete_prefix("#{ROOT}/")
      id = [file, *titles].join("::")
      count = @counts[id] += 1
      id += " [#{count}]" if count > 1 && titles.any?
      @failed ||= %w[failed error].include?(status)
      write(case: { id: id, file: file, name: titles.last, status: status, message: message[0, 4000] })
    end

    def finish
      write(exit_code: @failed ? 1 : 0)
    end

    private

    def json(value)
      return "{#{value.map { |key, item| "#{json(key)}:#{json(item)}" }.join(',')}}" if value.is_a?(Hash)
      return value.to_s if value.is_a?(Integer)

      text = value.to_s.dup.force_encoding("UTF-8").scrub
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |char| format('\u%04x', char.ord) }}\""
    end
  end

  def self.describe(error)
    ["#{error.class}: #{error.message}", *error.backtrace&.first(8)].join("\n")
  end

  # Only the first reporter is the run's own: a test may make others.
  def self.stream(runner, reporter)
    @owner ||= reporter
    @stream ||= Stream.new(runner) if @owner.equal?(reporter)
  end

  def self.started?
    !@owner.nil?
  end

  module RSpecReporter
    def start(*)
      Mergewright.stream("rspec", self)
      super
    end

    def example_finished(example)
      result = example.execution_result
      status = { passed: "passed", pending: "skipped" }.fetch(result.status, "failed")
      groups = example.example_group.parent_groups.reverse.map(&:description)
      # A description that RSpec makes up from the last matcher changes with the outcome.
      title = example.metadata[:description_args].first || "example"
      message = result.exception ? Mergewright.describe(result.exception) : ""
      Mergewright.stream("rspec", self)&.record(example.metadata[:rerun_file_path], [*groups, title.to_s], status, message)
      super
    end

    def notify_non_example_exception(error, context)
      stream = Mergewright.stream("rspec", self)
      file = context[/while loading (\S+\.rb)\./, 1]
      stream&.record(file, [], "error", Mergewright.describe(error)) if file
      stream&.write(problem: "RSpec failed outside its examples. #{context}")
      super
    end

    def fail_fast_limit_met?
      Mergewright.stream("rspec", self) ? false : super
    end

    def finish
      stream = Mergewright.stream("rspec", self)
      # RSpec also comes here when an example calls `exit`.
      stream&.write(problem: "RSpec stopped before the end of its run.") if $!
      stream&.finish
      @configuration.failure_exit_code = 0 if stream # so that the next runner still starts
      super
    end
  end

  module MinitestReporter
    def start
      Mergewright.stream("minitest", self)
      super
    end

    def record(result)
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      name = result.name.sub(/\Atest_\d{4}_/, "") # A spec's number shifts with each one above it.
      message = result.failures.map(&:message).join("\n")
      Mergewright.stream("minitest", self)&.record(result.source_location.first, [result.klass, name], status, message)
      super
    end

    def report
      super.tap { Mergewright.stream("minitest", self)&.finish }
    end

    def passed?
      Mergewright.stream("minitest", self) ? true : super # so that the next runner still starts
    end
  end

  module TestUnitMediator
    def run
      stream = Mergewright.stream("test-unit", self)
      return super unless stream

      faults = Hash.new { |all, name| all[name] = [] }
      left = @suite.size
      add_listener(::Test::Unit::TestResult::FAULT) { |fault| faults[fault.test_name] << fault }
      add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        left -= 1
        TestUnitMediator.record(stream, test, faults.delete(test.name) || [])
      end
      super.tap do |result|
        outside = faults.values.flatten.find(&:critical?)
        stream.write(problem: "test-unit failed outside its tests. #{outside.short_display[0, 200]}") if outside
        stream.finish unless left > 0
        result.define_singleton_method(:passed?) { true } # so that the next runner still starts
      end
    end

    def self.record(stream, test, faults)
      labels = faults.map(&:label)
      status = (labels & %w[Omission Pending]).any? ? "skipped" : "passed"
      status = "failed" if (labels & %w[Failure Error]).any?
      file = test.class.instance_method(test.method_name).source_location.first
      stream.record(file, [test.class.name, test.local_name], status, faults.map(&:long_display).join("\n"))
    end
  end

  HOOKS = {
    "RSpec::Core::Reporter" => RSpecReporter,
    "Minitest::CompositeReporter" => MinitestReporter,
    "Test::Unit::UI::TestRunnerMediator" => TestUnitMediator
  }

  if REPORTS && !ENV["MERGEWRIGHT_TESTING"]
    name_of = Module.instance_method(:name)
    TracePoint.new(:end) do |point|
      hook = HOOKS[name_of.bind(point.self).call]
      point.self.prepend(hook) if hook
    end.enable
    at_exit do
      runner = defined?(::Minitest::Test) ? "minitest" : defined?(::Test::Unit::TestCase) && "test-unit"
      if runner && !started? && $! && !$!.is_a?(SystemExit)
        Stream.new(runner).write(problem: "The tests did not load. #{$!.class}: #{$!.message[0, 200]}")
      end
    end
  end
end
