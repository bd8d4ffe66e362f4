# The DaemonSet's image, made from this machine's own programs: no base image is pulled.
IMAGE ?= localhost/countertop:$(VERSION)
IMAGE_TOOL ?= podman

.PHONY: image
image: $(BUILD)/collect $(BUILD)/ship
	$(if $(filter podman,$(IMAGE_TOOL)),@tools/install-packages image)
	@k8s/stage-image $(BUILD)
	$(IMAGE_TOOL) build --file k8s/Containerfile --tag $(IMAGE) $(BUILD)/image
