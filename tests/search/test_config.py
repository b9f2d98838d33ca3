import pytest

from search import Search
from search.config.reading import SHIPPED, load_config, parse_assignments, to_yaml
from wann import InputError, SettingWarning


def config_from(tmp_path, text, *assignments):
    path = tmp_path / "config.yaml"
    path.write_bytes(text.encode())
    return load_config(path, parse_assignments(assignments))


@pytest.mark.filterwarnings("error::wann.SettingWarning")
@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.name)
def test_each_shipped_config_loads_and_survives_being_written(path, tmp_path):
    config = load_config(path)
    assert config_from(tmp_path, to_yaml(config.sections()).decode()) == config


@pytest.mark.parametrize("rule", ["backprop", "feedback_alignment", "hebbian"])
def test_the_mnist_configs_have_riekes_settings(shared, rule):
    his = load_config(shared / f"reference/params/wlnn-mnist--mnist-{rule}.yaml")
    assert load_config(SHIPPED / f"mnist-{rule.replace('_', '-')}.yaml", {"run.workers": 1}) == his


def test_all_of_riekes_files_load(shared):
    configs = [load_config(path) for path in shared.glob("reference/params/wlnn-*")]
    assert sorted(config.training.num_epochs for config in configs) == [3, 5, 5, 5, 100, 100, 100]


def test_the_agnostic_configs_have_the_papers_settings(shared):
    his = {path.stem: load_config(path) for path in shared.glob("reference/params/wann-*")}
    for ours, name in [
        ("swingup", "wann-gym--CartPoleSwingUp"),
        ("mnist-agnostic", "wann-classification--mnist"),
        ("digits-agnostic", "wann-classification--digits"),
    ]:
        assert load_config(SHIPPED / f"{ours}.yaml", {"run.workers": 1}) == his[name]
    biped = load_config(SHIPPED / "biped.yaml")
    assert biped.evolution == his["wann-gym--BipedalWalker-v2"].evolution
    assert his["wann-gym--CartPole-v0"].load_task().num_outputs == 2


def test_riekes_flags_are_translated(tmp_path):
    text = "dataset: mnist\nnum_inputs: '784'\nlearning_rule: backprop\ntrain_only_outputs: True"
    config = config_from(tmp_path, text)
    assert (config.data.size, config.training.learning_rule) == (28, "last_layer")


def test_a_config_as_people_type_it(tmp_path):
    text = "\ufefftraining:\r\n  lr: 1e-3\r\n  optimizer: None\r\nevolution:\r\n  # nothing\r\n"
    config = config_from(tmp_path, text, "evolution.activations=[tanh, abs]", "seed = 3")
    assert (config.training.lr, config.training.optimizer) == (0.001, None)
    assert (config.evolution.activations, config.seed) == (("tanh", "abs"), 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trainig: {}", "unknown key 'trainig'; did you mean 'training'"),
        ("evolution: {populaton_size: 3}", "evolution: .* did you mean 'population_size'"),
        ("training: {lr: -1}", "training.lr: .* not -1"),
        ("training: {lr: .nan}", "training.lr: .* finite"),
        ("training: {learning_rule: hebb}", "'hebbian'.* not 'hebb'"),
        ("training:\n  lr: 1\n  lr: 2", "line 3 repeats 'lr'"),
        ("training:\n\tlr: 1", "not valid YAML .line 2"),
        ("", "a config is a YAML mapping"),
        ("run: {engine: cpu, use_cuda: true}", "cannot use CUDA"),
        ("evolution: {p_add_node: 0, p_add_connection: 0}", "all 0"),
        ("data: {size: 12}", "digits is always 8x8"),
        ("num_inputs: 64\nnum_epoch: 3", "did you mean 'num_epochs'"),
        ("num_inputs: 65", "num_inputs is 65"),
    ],
)
def test_a_wrong_config_gets_one_line(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"^\S*config\.yaml: [^\n]*{message}[^\n]*$"):
        config_from(tmp_path, text)


def test_a_wrong_override_is_blamed_on_the_command_line(tmp_path):
    with pytest.raises(InputError, match=r"^command line: training: .*did you mean 'lr'"):
        config_from(tmp_path, "seed: 1", "training.lrr=1")
    with pytest.raises(InputError, match=r"section\.key=value"):
        config_from(tmp_path, "seed: 1", "training.lr")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("evolution: {tournament_size: 8}", "blind, because evolution.tournament_size is"),
        ("evolution: {tournament_size: 4, guided: true}", "tournament_size has no effect"),
        (
            "evolution: {num_sizes: 3, guided: false}",
            "num_sizes has no effect: this search is blind",
        ),
    ],
)
def test_a_setting_with_no_effect_or_a_hidden_one_is_warned_of(tmp_path, text, message):
    with pytest.warns(SettingWarning, match=message):
        config = config_from(tmp_path, text)
    assert config.evolution.guided == ("true" in text)
    with pytest.warns(SettingWarning, match="cull_ratio has no effect"):
        Search(2, 2, guided=True, cull_ratio=0.5)
